/* undo-helper does all of the undo plugin's reading and writing of files that a sandbox could
 * change. ../protocol.h describes its arguments and its output. */
#include "mount/undo/helper/access.h"
#include "mount/undo/helper/commands.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/prune.h"
#include "util/confine.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <signal.h>
#include <time.h>

static const struct {
    const char *name;
    command *run;
} commands[] = {
    {"begin", snapshots_begin}, {"end", snapshots_end},
    {"list", snapshots_list},   {"show", snapshots_show},
    {"undo", undo_run},         {"copy", reviews_copy},
    {"count", reviews_count},   {"show-review", reviews_show},
    {"apply", reviews_apply},   {"refresh", reviews_refresh},
};

/* Restricts this process to the stores, the records of skip-worktree marks, and the folders that
 * the request or this store's snapshots cover. */
static int confine(const store *s, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec writable = {0}, review = {0};
    ch_strvec_adopt(&writable, ch_path_parent(s->folder));
    field_values(s->request, "root", &writable);
    field_values(s->request, "marks", &writable);
    for (size_t i = 0; i < s->count; i++) {
        CH_AUTO_STRVEC ch_strvec roots = {0};
        field_values(&s->snapshots[i]->info, "root", &roots);
        CH_EACH_STRING (root, ch_strvec_list(&roots))
            if (!ch_list_has(ch_strvec_list(&writable), root))
                ch_strvec_push(&writable, root);
    }
    const char *name = field_text(s->request, "review");
    CH_AUTO char *folder = name ? ch_format("%s/reviews/%s", s->folder, name) : NULL;
    if ((folder && fields_read(folder, "info", &review, err) < 0) ||
        ch_make_folders(field_text(s->request, "marks"), 0700, err) < 0)
        return -1;
    field_values(&review, "root", &writable);
    tzset();
    return ch_confine(&(ch_confinement){.readable = CH_LIST("/etc/localtime", "/usr/share/zoneinfo",
                                                            "/sys/devices/system/cpu/online"),
                                        .writable = ch_strvec_list(&writable)},
                      err);
}

static int run(store *s, command *chosen, ch_error *err)
{
    if (store_open(s, err) < 0 || confine(s, err) < 0)
        return -1;
    int result = chosen(s, err);
    access_restore_modes();
    /* If a snapshot or a copy failed half way, prune at once to free the space that it took. */
    prune_store(s, result < 0 && (chosen == snapshots_begin || chosen == reviews_copy));
    if (field_number(s->request, "prune"))
        prune_other_stores(s);
    return result;
}

int main(int argc, char **argv)
{
    command *chosen = NULL;
    CH_AUTO_STRVEC ch_strvec request = {0};
    for (size_t i = 0; argc > 3 && i < CH_COUNT(commands); i++)
        if (ch_equal(argv[1], commands[i].name))
            chosen = commands[i].run;
    if (chosen)
        ch_strvec_extend(&request, (const char *const *)argv + 3);
    if (!field_text(&request, "marks") || !field_text(&request, "current")) {
        (void)fputs("undo-helper is started by copilot_here, and not by hand\n", stderr);
        return HELPER_FAILED;
    }
    (void)signal(SIGPIPE, SIG_IGN); /* a listing may be piped into `head` */
    show_paths_from(field_text(&request, "current"));
    store s = {.folder = argv[2], .request = &request};
    ch_error err;
    int result = run(&s, chosen, &err);
    progress_clear();
    store_free(&s);
    if (result < 0)
        say(MESSAGE_ERROR, "%s", err.message);
    return result < 0 ? HELPER_FAILED : result;
}
