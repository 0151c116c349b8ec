/* --branch NAME: the run gets a private clone, whose commits come back as a branch. */
#include "common/clone/clone.h"
#include "common/clone/exchange.h"
#include "common/clone/project.h"
#include "common/tree/hidden.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* The name of a file that holds the path of the clone's folder. `recover` reads the one in the
 * run's private folder, and `can_remove_sandbox` the one in a named sandbox's lasting folder. */
#define MARKER "branch"

enum {
    NAME_LIMIT = 200,
    MARKER_LIMIT = 8192
};

static const char not_inspected[] = "work not yet looked at";

typedef struct state {
    branch item; /* its name is NULL without --branch */
    git_repository project;
    int locks[2];
    bool locked;  /* `locks` are held */
    bool entered; /* the sandbox has started, so it may have changed the clone */
} state;

static int check_name(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    if (strlen(name) > NAME_LIMIT)
        return ch_fail(err, "a branch's name has at most %d bytes; choose a shorter one",
                       NAME_LIMIT);
    if (!git_is_branch_name(name))
        return ch_fail(err, "git allows no branch \"%s\"; choose a name such as fix/login", name);
    return 0;
}

static int find_project(const ch_host *host, git_repository *project, ch_error *err)
{
    int found = git_repository_find(host->paths->current, project, err);
    if (found == 0)
        return ch_fail(err, "%s is in no git repository, so it has no branches; start in one",
                       host->paths->current);
    return found < 0 ? -1 : 0;
}

/* ---- A run ----------------------------------------------------------------------------------- */

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    state *run = host->state;
    const ch_value *name = host->value(host, "branch.name");
    if (!name && ch_setting_on(host, "branch.with_changes"))
        return ch_fail(err, "--with-changes needs --branch NAME; add that, or leave it out");
    if (!name)
        return 0;
    git_repository_free(&run->project);
    if (find_project(host, &run->project, err) < 0)
        return -1;
    const char *top = run->project.work_tree;
    if (ch_path_below(host->paths->home, top))
        return ch_fail(err,
                       "the repository %s holds the whole home, so no clone can stand in for "
                       "it; run `git init` in the project, or leave out --branch",
                       top);
    const ch_entry *workspace = host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    if (!workspace)
        return ch_fail(err, "--branch needs the workspace plugin; install that");

    run->item = store_branch(host, run->project.common_dir, name->text);
    ch_error later; /* ignored here, since `prefetch` reports the same error */
    bool resumed = ch_exists(run->item.tree) && project_is_original(host, &run->item, &later) != 0;
    const char *fresh = ch_setting_on(host, "branch.with_changes")
                            ? "a new private clone, with your uncommitted work"
                            : "a new private clone of what is committed";
    const ch_mount clone = {CH_ENTRY(ch_mount),
                            .entry.role = CH_ROLE_WORKSPACE,
                            .entry.origin = name->origin,
                            .entry.layer = workspace->layer,
                            .entry.flags = resumed ? 0 : CH_ENTRY_PENDING,
                            .source = run->item.tree,
                            .target = host->sandbox_path(host, top),
                            .access = CH_ACCESS_READ_WRITE,
                            .stands_for = top,
                            .protection = CH_PROTECTION_COPY};
    if (host->replace(host, plan, workspace, &clone.entry, err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_note, CH_FROM(name),
                  .text =
                      host->keep(host, "branch %s: %s", name->text,
                                 resumed ? "its private clone, as the last run left it" : fresh));
}

/* Removes the clone's scratch folder, or its whole folder if the clone was never finished. */
static void remove_leftovers(const ch_host *host, const branch *item)
{
    CH_AUTO char *scratch = ch_path_join(item->folder, "scratch");
    ch_error busy;
    if (ch_remove_tree(ch_exists(item->tree) ? scratch : item->folder, &busy) < 0)
        host->say(host, CH_LEVEL_DEBUG, "%s", busy.message);
}

/* The user may have deleted the project, and made another at its path. */
static int set_aside_if_foreign(const ch_host *host, const branch *item, ch_error *err)
{
    int original = ch_exists(item->tree) ? project_is_original(host, item, err) : 1;
    if (original != 0)
        return original < 0 ? -1 : 0;
    const char *folder = store_set_aside(host, item, err);
    if (!folder)
        return -1;
    host->say(host, CH_LEVEL_INFO,
              "the old clone for the branch %s is from an earlier repository at this path; it is "
              "kept in %s/tree",
              item->name, folder);
    return 0;
}

static int make_clone(const ch_host *host, const ch_plan *plan, const state *run, ch_error *err)
{
    const git_repository *project = &run->project;
    CH_AUTO_STRVEC ch_strvec refs = {0}, hidden = {0};
    if (project_refs(&run->item, &refs, err) < 0 ||
        tree_hidden_paths(host, plan, project->work_tree, &hidden, err) < 0 ||
        (!ch_path_below(project->common_dir, project->work_tree) &&
         tree_hidden_paths(host, plan, project->common_dir, &hidden, err) < 0))
        return -1;
    const clone_options options = {.hidden = ch_strvec_list(&hidden),
                                   .with_changes = ch_setting_on(host, "branch.with_changes")};
    return clone_make(host, &run->item, project, &refs, &options, err);
}

/* Refuses --with-changes for a clone that exists already. A named sandbox repeats its flags at each
 * start, so it is allowed for the clone that this sandbox made with that flag. */
static int check_with_changes(const ch_host *host, const ch_place *place, const branch *item,
                              ch_error *err)
{
    CH_AUTO char *marker = place->lasting ? ch_path_join(place->lasting, MARKER) : NULL;
    if (!ch_setting_on(host, "branch.with_changes") ||
        (marker && ch_exists(marker) && record_get(host, item, RECORD_WITH_CHANGES)))
        return 0;
    return ch_fail(err,
                   "the branch %s already has a clone, and --with-changes only starts a new one; "
                   "leave it out, choose another name, or run --remove-branch %s",
                   item->name, item->name);
}

static int write_marker(const char *folder, const branch *item, ch_error *err)
{
    return folder ? ch_write_below(folder, MARKER, item->folder, strlen(item->folder), 0600, false,
                                   err)
                  : 0;
}

/* The clone is made this early so that every other plugin's `prepare` finds it. */
static int prefetch(const ch_host *host, ch_plan *plan, ch_error *err)
{
    state *run = host->state;
    const branch *item = &run->item;
    if (!item->name)
        return 0;
    if (project_check(item, err) < 0 || store_lock_for_run(item, run->locks, err) < 0)
        return -1;
    run->locked = true;
    const ch_place *place = host->place(plan);
    if (set_aside_if_foreign(host, item, err) < 0 || write_marker(place->folder, item, err) < 0 ||
        (ch_exists(item->tree) && check_with_changes(host, place, item, err) < 0))
        return -1;
    if (!ch_exists(item->tree) && make_clone(host, plan, run, err) < 0)
        return ch_fail_within(err, "cannot make a clone for the branch %s", item->name);
    return write_marker(place->lasting, item, err);
}

/* The current folder may be untracked, and then the clone lacks it. */
static int make_current_folder(const ch_host *host, const state *run, ch_error *err)
{
    const char *inner = ch_path_below(host->paths->current, run->project.work_tree);
    if (!inner || !*inner)
        return 0;
    CH_AUTO_FD int folder =
        ch_open_below(run->item.tree, inner, O_RDONLY | O_CREAT | O_DIRECTORY, 0755, err);
    return folder < 0 ? ch_fail_adding(err, "; start in %s", run->project.work_tree) : 0;
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    state *run = host->state;
    const branch *item = &run->item;
    if (!item->name)
        return 0;
    const ch_image *image = ch_image_of(host, plan);
    CH_AUTO_STRVEC ch_strvec refs = {0};
    if (record_set(item, RECORD_IMAGE, image ? image->reference : NULL, err) < 0 ||
        exchange_prepare(host, item, err) < 0 || project_refs(item, &refs, err) < 0)
        return -1;
    ch_error behind;
    if (exchange_catch_up(host, item, &refs, &behind) < 0)
        host->say(host, CH_LEVEL_WARNING, "the clone lacks your newer commits on %s: %s",
                  item->name, behind.message);
    if (make_current_folder(host, run, err) < 0)
        return -1;
    CH_EACH (ch_mount, mount, host, plan) {
        if (!(mount->entry.flags & CH_ENTRY_PENDING) || !ch_equal(mount->source, item->tree))
            continue;
        ch_mount ready = *mount;
        ready.entry.flags &= ~(uint32_t)CH_ENTRY_PENDING;
        return host->replace(host, plan, &mount->entry, &ready.entry, err);
    }
    return 0;
}

static int attach(const ch_host *host, CH_UNUSED ch_sandbox *sandbox, ch_error *err)
{
    state *run = host->state;
    run->entered = run->item.name != NULL;
    return run->entered ? record_set(&run->item, RECORD_KEPT, not_inspected, err) : 0;
}

static int collect(const ch_host *host, const branch *item, ch_error *err)
{
    int status = exchange_collect(host, item, false, err);
    if (status != 0) {
        ch_error_prefix(err, "cannot collect the commits for the branch %s", item->name);
        ch_error_suffix(err,
                        "\nNothing is lost: the work is in %s, and the next run with "
                        "--branch %s tries again",
                        item->tree, item->name);
    }
    return status;
}

/* As exchange_collect(), and tells the user what stays behind. */
static int finish(const ch_host *host, const branch *item, ch_error *err)
{
    int status = collect(host, item, err);
    if (status != 0)
        return status;
    const char *kept = record_get(host, item, RECORD_KEPT);
    if (kept)
        host->say(host, CH_LEVEL_INFO, "kept for the next run with --branch %s: %s", item->name,
                  kept);
    return 0;
}

/* The sandbox runs on, so a failure here loses nothing, and the next command's end tries again. */
static int after_command(const ch_host *host, CH_UNUSED ch_sandbox *sandbox,
                         CH_UNUSED uint32_t running, ch_error *err)
{
    const state *run = host->state;
    if (!run->entered)
        return 0;
    if (collect(host, &run->item, err) != 0)
        host->say(host, CH_LEVEL_WARNING, "%s", err->message);
    /* `recover` looks only at a clone with this record, and more work may follow. */
    if (!record_get(host, &run->item, RECORD_KEPT))
        return record_set(&run->item, RECORD_KEPT, not_inspected, err);
    return 0;
}

static int stop(const ch_host *host, CH_UNUSED const ch_plan *plan, ch_error *err)
{
    const state *run = host->state;
    if (run->locked)
        remove_leftovers(host, &run->item);
    int status = run->entered ? finish(host, &run->item, err) : 0;
    if (status == EXCHANGE_NO_GIT)
        host->say(host, CH_LEVEL_WARNING, "%s", err->message);
    return status < 0 ? -1 : 0;
}

static void release(const ch_host *host)
{
    state *run = host->state;
    git_repository_free(&run->project);
    for (size_t i = 0; run->locked && i < CH_COUNT(run->locks); i++)
        ch_close(&run->locks[i]);
}

/* Returns 1 if the folder has a MARKER file that names a clone, 0 if not, or -1. `*cloned` is false
 * if that clone was never finished. */
static int read_marker(const ch_host *host, const char *folder, branch *item, bool *cloned,
                       ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_below(folder, MARKER, MARKER_LIMIT, &text, err);
    if (found <= 0 || !ch_path_below(text.data, branch_store_root(host)))
        return found < 0 ? -1 : 0;
    *cloned = store_load(host, text.data, item);
    item->name = item->name ? item->name : "";
    return 1;
}

/* Delivers a killed run's commits. One try is enough, since the next run on the clone tries too. */
static int recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    branch item;
    bool cloned = false;
    int found = read_marker(host, dead->folder, &item, &cloned, err);
    if (found <= 0)
        return found;
    CH_AUTO_FD int lock = store_lock(&item, err);
    if (lock < 0)
        return errno == EWOULDBLOCK ? 0 : -1;
    remove_leftovers(host, &item);
    if (cloned && record_get(host, &item, RECORD_KEPT) && finish(host, &item, err) != 0)
        host->say(host, CH_LEVEL_WARNING, "%s", err->message);
    return 0;
}

/* The clone and its uncommitted work outlast the sandbox, but its commits must be delivered
 * first. */
static int can_remove_sandbox(const ch_host *host, const ch_place *place,
                              CH_UNUSED const char *project, ch_error *err)
{
    branch item;
    bool cloned = false;
    int found = read_marker(host, place->lasting, &item, &cloned, err);
    if (found <= 0 || !cloned || !record_get(host, &item, RECORD_KEPT))
        return found < 0 ? -1 : 0;
    CH_AUTO_FD int lock = store_lock(&item, err);
    if (lock < 0) /* another run has the clone now, and will deliver from it */
        return errno == EWOULDBLOCK ? 0 : -1;
    return finish(host, &item, err) == 0 ? 0 : -1;
}

/* ---- Commands -------------------------------------------------------------------------------- */

static void print_branch(const ch_host *host, const branch *item, bool with_repository)
{
    const char *target = record_get(host, item, RECORD_TARGET);
    const char *kept = record_get(host, item, RECORD_KEPT);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_printf(&text, "%s\n", item->name);
    if (with_repository)
        ch_strbuf_printf(&text, "    repository: %s\n", item->repository);
    ch_strbuf_printf(&text, "    commits:    %s%s\n", target ? "on the branch " : "none yet",
                     target ? target : "");
    if (record_get(host, item, RECORD_EARLIER))
        ch_strbuf_puts(&text, "    state:      from an earlier repository at this path; delete the "
                              "clone's folder when you no longer need it\n");
    if (store_is_busy(item))
        ch_strbuf_puts(&text, "    state:      running\n");
    else
        ch_strbuf_printf(&text, "    kept:       %s\n", kept ? kept : "nothing else");
    ch_strbuf_printf(&text, "    clone:      %s\n", item->tree);
    CH_AUTO char *safe = ch_printable(text.data, true);
    printf("%s", safe);
}

static int list_branches(const ch_host *host, CH_UNUSED const ch_option *option,
                         CH_UNUSED const char *argument, ch_error *err)
{
    GIT_AUTO_REPOSITORY git_repository project = {0};
    CH_AUTO_STRVEC ch_strvec folders = {0};
    int inside = git_repository_find(host->paths->current, &project, err);
    if (inside < 0 || store_list(host, &folders, err) < 0)
        return -1;
    bool any = false;
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        branch item;
        if (!store_load(host, folder, &item) ||
            (inside && !ch_equal(item.repository, project.common_dir)))
            continue;
        print_branch(host, &item, !inside);
        any = true;
    }
    if (!any)
        printf("No private clones. --branch NAME makes one.\n");
    return 0;
}

/* Delivers the commits, and fails if removing the clone would still lose work. */
static int check_nothing_is_lost(const ch_host *host, const branch *item, ch_error *err)
{
    if (exchange_collect(host, item, true, err) != 0) {
        ch_error_prefix(err, "cannot tell whether the clone for the branch %s holds work",
                        item->name);
        return ch_fail_adding(err, "\nSave what you need from %s, then delete that folder",
                              item->tree);
    }
    const char *kept = record_get(host, item, RECORD_KEPT);
    if (!kept)
        return 0;
    return ch_fail(err,
                   "the clone for the branch %s of %s still holds %s; commit or discard that in "
                   "`copilot_here --branch %s --exec`, then try again",
                   item->name, item->repository, kept, item->name);
}

static int remove_safely(const ch_host *host, const branch *item, bool only_check, ch_error *err)
{
    CH_AUTO_FD int lock = store_lock(item, err);
    if (lock < 0 || check_nothing_is_lost(host, item, err) < 0)
        return -1;
    return only_check ? 0 : store_remove(item, err);
}

static int remove_branch(const ch_host *host, CH_UNUSED const ch_option *option, const char *name,
                         ch_error *err)
{
    GIT_AUTO_REPOSITORY git_repository project = {0};
    if (check_name(host, name, err) < 0 || find_project(host, &project, err) < 0)
        return -1;
    const branch item = store_branch(host, project.common_dir, name);
    if (!ch_exists(item.tree))
        return ch_fail(err, "this repository has no clone for a branch %s; see --list-branches",
                       name);
    if (remove_safely(host, &item, false, err) < 0)
        return -1;
    printf("Removed the private clone. The repository's branches stay.\n");
    return 0;
}

static int remove_all(const ch_host *host, bool only_check, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    if (store_list(host, &folders, err) < 0)
        return -1;
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        branch item;
        if (store_load(host, folder, &item)) {
            if (remove_safely(host, &item, only_check, err) < 0)
                return -1;
        } else if (ch_exists(item.tree)) {
            return ch_fail(err,
                           "%s is a clone whose records are gone; save what you need from it, "
                           "then delete it",
                           item.tree);
        }
    }
    return only_check ? 0 : ch_remove_tree(branch_store_root(host), err);
}

static int can_uninstall(const ch_host *host, bool purge, ch_error *err)
{
    return purge ? remove_all(host, true, err) : 0;
}

/* Each clone is checked again, since a run may have used it while the user was being asked. */
static int uninstall(const ch_host *host, bool purge, ch_error *err)
{
    return purge ? remove_all(host, false, err) : 0;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "branch.name", .flags = CH_SETTING_ONLY_FLAG, .check = check_name,
               .help = "the branch that a private clone's commits arrive as"),
    CH_SETTING(.name = "branch.with_changes", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_ONLY_FLAG,
               .help = "start a new clone from the uncommitted work too"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--branch", .argument = "NAME", .group = "Branches", .setting = "branch.name",
              .help = "work in a private clone, whose commits arrive as this branch"),
    CH_OPTION(.name = "--with-changes", .group = "Branches", .setting = "branch.with_changes",
              .help = "with --branch, start the clone from your uncommitted work too"),
    CH_OPTION(.name = "--list-branches", .group = "Branches", .action = CH_ACTION_RUN,
              .run = list_branches, .help = "list the private clones and what they hold"),
    CH_OPTION(.name = "--remove-branch", .argument = "NAME", .group = "Branches",
              .action = CH_ACTION_RUN, .run = remove_branch,
              .help = "remove a private clone, unless work would go with it"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .prefetch = prefetch,
                           .prepare = prepare,
                           .attach = attach,
                           .stop = stop,
                           .release = release,
                           .recover = recover,
                           .after_command = after_command,
                           .can_remove_sandbox = can_remove_sandbox,
                           .can_uninstall = can_uninstall,
                           .uninstall = uninstall};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 30, .name = "branch",
          .help = "a private clone in place of the project", .state_size = sizeof(state),
          .options = options, .settings = settings, .ops = &ops)
