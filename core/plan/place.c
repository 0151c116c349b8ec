#include "place.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/builtin.h"
#include "copy/copy.h"
#include "lasting_home.h"
#include "loader/loader.h"
#include "monitor/record.h"
#include "plan.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/text.h"

#include <sys/file.h>

#define USER_NAME "appuser"
#define NAME_FILE "sandbox-name"

enum {
    NAME_FILE_LIMIT = 256
};

static struct list created;

static ch_place place_of_run(const char *id, const char *name)
{
    ch_place place = name ? record_place(name) : (ch_place){0};
    place.id = keep_copy(id);
    place.folder = keep("%s/%s", paths.runs, id);
    place.share = keep("%s/share", place.folder);
    place.home = name ? place.home : keep("%s/home", place.folder);
    return place;
}

/* A named sandbox's run has a file with that name in it. */
static ch_place read_place(const char *id)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf name = {0};
    bool named = ch_read_file(keep("%s/%s/" NAME_FILE, paths.runs, id), NAME_FILE_LIMIT, &name,
                              &ignored) > 0 &&
                 record_check_name(NULL, ch_strbuf_text(&name), &ignored) == 0;
    return place_of_run(id, named ? name.data : NULL);
}

int place_new_plan(const char *name, ch_plan **plan, ch_error *err)
{
    ch_plan *new = *plan = keep_alloc(sizeof *new);
    new->lock = -1;
    new->place = place_of_run(keep_own(ch_random_hex(12)), name);
    const char *home = new->place.home;
    new->place.home = keep("%s/home", new->place.folder);
    const ch_host *host = builtin_host();
    const char *const files[][2] = {{new->place.share, CH_SANDBOX_SHARE},
                                    {keep("%s/passwd", new->place.folder), "/etc/passwd"},
                                    {keep("%s/group", new->place.folder), "/etc/group"}};
    for (size_t i = 0; i < CH_COUNT(files); i++)
        if (CH_ADD(host, new, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER, .source = files[i][0],
                   .target = files[i][1]) < 0)
            return -1;
    const char *const variables[][2] = {
        {"HOME", CH_SANDBOX_HOME}, {"USER", USER_NAME}, {"LOGNAME", USER_NAME}};
    for (size_t i = 0; i < CH_COUNT(variables); i++)
        if (ch_add_variable(host, new, variables[i][0], variables[i][1], err) < 0)
            return -1;
    if (CH_ADD(host, new, err, ch_variable, .name = "PATH", .value = CH_SANDBOX_SHARE "/bin",
               .join = CH_JOIN_PREPEND_PATH) < 0)
        return -1;
    return CH_ADD(host, new, err, ch_mount, .entry.role = CH_ROLE_HOME, .source = home,
                  .target = CH_SANDBOX_HOME, .access = CH_ACCESS_READ_WRITE);
}

/* Our user comes first, so that the name is right even where the UID is 0. Root has the same home,
 * as a rootless Docker daemon shows the user as root. */
static int write_accounts(const ch_place *place, ch_error *err)
{
    unsigned long uid = getuid();
    unsigned long gid = getgid();
    const char *const files[][2] = {
        {"passwd", keep(USER_NAME ":x:%lu:%lu::" CH_SANDBOX_HOME ":/bin/sh\n"
                                  "root:x:0:0::" CH_SANDBOX_HOME ":/bin/sh\n"
                                  "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n",
                        uid, gid)},
        {"group", keep(USER_NAME ":x:%lu:\nroot:x:0:\ntty:x:5:\nnogroup:x:65534:\n", gid)},
    };
    for (size_t i = 0; i < CH_COUNT(files); i++)
        if (ch_write_below(place->folder, files[i][0], files[i][1], strlen(files[i][1]), 0644,
                           false, err) < 0)
            return -1;
    return 0;
}

/* Takes the lock on the list of runs. A run holds it shared while its folder exists but is not
 * locked. The search for dead runs holds it exclusively, so it never mistakes such a run for
 * dead. */
static int lock_all(int operation, ch_error *err)
{
    return ch_lock_file(keep("%s/runs.lock", paths.state), operation, err);
}

static int lock_place(const ch_place *place, ch_error *err)
{
    return ch_lock_file(keep("%s/lock", place->folder), LOCK_EX | LOCK_NB, err);
}

static int make_lasting_folders(const ch_place *place, ch_error *err)
{
    if (ch_write_file(keep("%s/" NAME_FILE, place->folder), place->name, 0600, false, err) < 0 ||
        ch_make_folders(place->lasting, 0700, err) < 0)
        return -1;
    return ch_make_folders(record_place(place->name).home, 0755, err);
}

int place_fill_lasting_home(ch_plan *plan, ch_error *err)
{
    ch_place *place = &plan->place;
    if (!place->name)
        return 0;
    const char *fresh = place->home;
    place->home = record_place(place->name).home;
    return lasting_home_update(fresh, place->home, record_path(place->name, "home-files.json"),
                               err);
}

void place_join(ch_plan *plan, const char *id)
{
    plan->place = place_of_run(id, plan->place.name);
}

int place_create(ch_plan *plan, ch_error *err)
{
    const ch_place *place = &plan->place;
    if (ch_make_folders(paths.runs, 0700, err) < 0)
        return -1;
    CH_AUTO_FD int all = lock_all(LOCK_SH, err);
    if (all < 0 || ch_make_folders(place->folder, 0700, err) < 0)
        return -1;
    if ((plan->lock = lock_place(place, err)) < 0) {
        (void)rmdir(place->folder);
        return -1;
    }
    list_add(&created, plan);
    if (ch_make_folders(place->home, 0755, err) < 0 ||
        ch_make_folders(keep("%s/bin", place->share), 0755, err) < 0)
        return -1;
    if (place->name && make_lasting_folders(place, err) < 0)
        return -1;
    return write_accounts(place, err);
}

void place_remove(ch_plan *plan)
{
    /* If something may be left, such as an open volume of copied files, only unlock. A later run
     * then finds this one dead, and finishes the clean-up. */
    if (plan->lock >= 0 && (plan->needs_recovery || copy_is_open(&plan->place)))
        ch_close(&plan->lock);
    if (plan->lock < 0)
        return;
    /* The home may be large, so remove it before taking the lock that other runs wait for. */
    ch_error err;
    (void)ch_remove_tree(keep("%s/home", plan->place.folder), &err);
    CH_AUTO_FD int all = lock_all(LOCK_SH, &err);
    if (ch_remove_tree(plan->place.folder, &err) < 0)
        ui_say(CH_LEVEL_WARNING, "%s", err.message);
    ch_close(&plan->lock);
}

void place_remove_all(void)
{
    EACH (ch_plan, plan, &created)
        place_remove(plan);
}

static void find_dead(struct list *dead)
{
    ch_error err;
    CH_AUTO_STRVEC ch_strvec ids = {0};
    CH_AUTO_FD int all = ch_is_folder(paths.runs) ? lock_all(LOCK_EX, &err) : -1;
    if (all < 0 || ch_list_folder(paths.runs, &ids, &err) < 0)
        return;
    CH_EACH_STRING (id, ch_strvec_list(&ids)) {
        ch_plan *plan = keep_alloc(sizeof *plan);
        plan->place = read_place(id);
        if ((plan->lock = lock_place(&plan->place, &err)) >= 0)
            list_add(dead, plan);
    }
}

/* In reverse order, so that a runtime has ended the sandbox before anyone reads its files. */
static int recover(const ch_place *place, ch_error *err)
{
    if (copy_recover(place, err) < 0)
        return -1;
    for (size_t i = plugins.count; i-- > 0;) {
        const struct plugin *plugin = plugins.items[i];
        if (plugin->ops->recover && plugin->ops->recover(&plugin->host, place, err) < 0)
            return -1;
    }
    return 0;
}

void place_clear_dead(void)
{
    struct list dead = {0};
    find_dead(&dead);
    EACH (ch_plan, plan, &dead) {
        ch_error err;
        if (recover(&plan->place, &err) == 0)
            place_remove(plan);
        else
            ui_say(CH_LEVEL_WARNING, "cannot yet clear away the dead run %s: %s", plan->place.id,
                   err.message);
        ch_close(&plan->lock);
    }
}

bool place_has_dead_run(const char *name)
{
    CH_AUTO_STRVEC ch_strvec ids = {0};
    (void)ch_list_folder(paths.runs, &ids, &(ch_error){0});
    CH_EACH_STRING (id, ch_strvec_list(&ids))
        if (ch_equal(read_place(id).name, name))
            return true;
    return false;
}
