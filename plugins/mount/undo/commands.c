/* --show-changes, --list-snapshots, --undo, --apply and --discard. */
#include "common/git/command.h"
#include "common/git/marks.h"
#include "mount/undo/undo.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <signal.h>
#include <sys/file.h>

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* Symlinks are not resolved, because the run may have replaced the file that the user means with a
 * symlink. */
static void add_path(const ch_host *host, const char *text, ch_strvec *paths)
{
    CH_AUTO char *whole = ch_path_expand(text, host->paths->home, host->paths->current);
    ch_strvec_adopt(paths, ch_path_normalise(whole));
}

static void chosen_paths(const ch_host *host, const char *argument, ch_strvec *paths)
{
    if (argument)
        add_path(host, argument, paths);
    CH_EACH_VALUE (value, host, "changes.path")
        add_path(host, value->text, paths);
}

static int require_store(const char *store, ch_error *err)
{
    return ch_exists(store) ? 0
                            : ch_fail(err, "this project has no snapshot; one is taken before each "
                                           "agent run, and with --snapshot before an --exec");
}

/* Chooses the review that --changes-of names, or else the one that the last run used, or else the
 * only one. Returns 1 on success, 0 if the project has no review, or -1. */
static int choose_review(const ch_host *host, review *item, ch_error *err)
{
    const char *store = store_for_command(host);
    const char *named = ch_setting_text(host, "changes.of");
    const char *last = store_last_review(host, store);
    CH_AUTO_STRVEC ch_strvec names = {0};
    review_list(store, &names);
    const char *const *waiting = ch_strvec_list(&names);
    if (named && !ch_list_has(waiting, named))
        return ch_fail(err, "this project has no private copy \"%s\"; see --list-snapshots", named);
    if (!names.count)
        return 0;
    const char *name = named                                ? named
                       : last && ch_list_has(waiting, last) ? last
                       : names.count == 1 && !last          ? waiting[0]
                                                            : NULL;
    CH_AUTO char *all = ch_list_join(waiting, ", ");
    if (!name)
        return ch_fail(err, "say which private copy is meant with --changes-of NAME: %s", all);
    *item = review_named(host, store, name);
    return 1;
}

/* ---- Showing --------------------------------------------------------------------------------- */

/* Prints text from the sandbox without its control characters, except tabs and newlines. */
static void print_safely(char *text)
{
    for (char *part = text, *tab; part; part = tab ? tab + 1 : NULL) {
        if ((tab = strchr(part, '\t')))
            *tab = '\0';
        CH_AUTO char *safe = ch_printable(part, true);
        printf("%s%s", safe, tab ? "\t" : "");
    }
}

/* Has git compare the folders a/ and b/ in `scratch`. It runs outside any repository, so the
 * project's git config has no effect. The patch is captured and filtered for a terminal, and
 * otherwise goes straight to standard output. */
static int print_patch(const char *scratch, ch_error *err)
{
    bool terminal = isatty(STDOUT_FILENO);
    const git_command command = {.arguments = CH_LIST("diff", "--no-index", "--no-prefix",
                                                      "--binary", "--no-renames", "--no-ext-diff",
                                                      "--no-textconv", "--no-color", "a", "b"),
                                 .git_dir = "/dev/null",
                                 .work_tree = scratch,
                                 .own = true,
                                 .out = CH_FD(terminal ? -1 : STDOUT_FILENO)};
    CH_AUTO_STRBUF ch_strbuf patch = {0};
    int code = git_run(&command, &patch, err);
    /* Exit code 1 only means that the folders differ, and SIGPIPE that the reader has quit. */
    if (code < 0 || (code > 1 && code != 128 + SIGPIPE))
        return ch_fail_within(err, "cannot make the patch");
    print_safely(patch.data);
    return 0;
}

static int show_as_patch(const ch_host *host, const char *command, const char *store,
                         ch_strvec *fields, ch_error *err)
{
    CH_AUTO char *scratch = ch_path_join(store, "patch");
    CH_AUTO char *lock_path = ch_path_join(store, "patch.lock");
    CH_AUTO_FD int lock = ch_lock_file(lock_path, LOCK_EX, err);
    if (lock < 0 || ch_remove_tree(scratch, err) < 0)
        return -1;
    CH_EACH_STRING (side, CH_LIST("a", "b")) {
        CH_AUTO char *folder = ch_path_join(scratch, side);
        if (ch_make_folders(folder, 0700, err) < 0)
            return -1;
    }
    ch_strvec_pushf(fields, "scratch=%s", scratch);
    int result =
        helper_run(host, command, store, fields, NULL, err) < 0 ? -1 : print_patch(scratch, err);
    ch_error ignored; /* the next --show-changes=patch removes what is left */
    (void)ch_remove_tree(scratch, &ignored);
    return result;
}

/* Whether --show-changes means a private copy, and not a snapshot. */
static bool refers_to_review(const ch_host *host, const char *store)
{
    const char *named = ch_setting_text(host, "changes.of");
    const char *last = store_last_review(host, store);
    if (named || !last)
        return named && !is_number(named);
    const review item = review_named(host, store, last);
    return review_exists(&item);
}

int command_show_changes(const ch_host *host, CH_UNUSED const ch_option *option, const char *format,
                         ch_error *err)
{
    const char *store = store_for_command(host);
    format = format ? format : "list";
    if (!ch_list_has(CH_LIST("list", "patch", "json"), format))
        return ch_fail(err, "--show-changes has no format \"%s\"; use =patch or =json", format);
    CH_AUTO_STRVEC ch_strvec fields = {0}, paths = {0};
    chosen_paths(host, NULL, &paths);
    fields_add(&fields, "only", ch_strvec_list(&paths));
    ch_strvec_pushf(&fields, "format=%s", format);
    review item = {0};
    if (require_store(store, err) < 0 ||
        (refers_to_review(host, store) &&
         (choose_review(host, &item, err) <= 0 || review_request(host, &item, &fields, err) < 0)))
        return -1;
    if (!item.name)
        fields_add(&fields, "id", CH_LIST(ch_setting_text(host, "changes.of")));
    else if (review_has_commits(host, &item))
        host->say(host, CH_LEVEL_INFO, "any commits in the copy arrive as a branch with --apply");
    const char *command = item.name ? "show-review" : "show";
    return ch_equal(format, "patch") ? show_as_patch(host, command, store, &fields, err)
                                     : helper_run(host, command, store, &fields, NULL, err);
}

int command_list_snapshots(const ch_host *host, CH_UNUSED const ch_option *option,
                           CH_UNUSED const char *argument, ch_error *err)
{
    const char *store = store_for_command(host);
    CH_AUTO char *runs = ch_path_join(store, "runs");
    CH_AUTO_STRVEC ch_strvec names = {0};
    review_list(store, &names);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        const review item = review_named(host, store, name);
        const char *summary = review_summary(host, &item, err);
        printf("private copy \"%s\": %s\n", name,
               !summary   ? "unreadable"
               : *summary ? summary
                          : "no changes");
    }
    if (ch_exists(runs))
        return helper_run(host, "list", store, &(ch_strvec){0}, NULL, err);
    if (!names.count)
        printf("No snapshots. One is taken before each agent run.\n");
    return 0;
}

/* ---- Undoing --------------------------------------------------------------------------------- */

int command_undo(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                 ch_error *err)
{
    const char *store = store_for_command(host);
    bool numbered = argument && is_number(argument);
    const char *id = numbered ? argument : ch_setting_text(host, "changes.of");
    if (id && !is_number(id))
        return ch_fail(err, "--undo takes a snapshot's number, not \"%s\"; see --list-snapshots",
                       id);
    if (require_store(store, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec fields = {0}, paths = {0};
    chosen_paths(host, numbered ? NULL : argument, &paths);
    fields_add(&fields, "only", ch_strvec_list(&paths));
    fields_add(&fields, "id", CH_LIST(id));
    int result = helper_run(host, "undo", store, &fields, NULL, err);
    ch_error marks_error;
    if (git_marks_clear(host, &marks_error) < 0)
        host->say(host, CH_LEVEL_WARNING, "%s", marks_error.message);
    return result;
}

/* ---- Applying -------------------------------------------------------------------------------- */

/* Asks about each change, and replaces `paths` with those that the user accepts. Returns 1 if the
 * user accepted every change in the copy, 0 if not, or -1. */
static int ask_for_each(const ch_host *host, const review *item, ch_strvec *paths, ch_error *err)
{
    if (!host->request->attended)
        return ch_fail(err, "--file-by-file needs a terminal; name the paths with --only-path");
    CH_AUTO_STRVEC ch_strvec fields = {0}, answers = {0}, changes = {0};
    ch_strvec_push(&fields, "each=1");
    fields_add(&fields, "only", ch_strvec_list(paths));
    if (review_request(host, item, &fields, err) < 0 ||
        helper_run(host, "count", item->store, &fields, &answers, err) < 0)
        return -1;
    bool all = !paths->count;
    ch_strvec_free(paths);
    field_values(&answers, "change", &changes);
    CH_EACH_STRING (line, ch_strvec_list(&changes)) {
        const char *path = strchr(line, ' ') + 1; /* the line is "STATUS PATH" */
        const char *relative = ch_path_below(path, host->paths->current);
        CH_AUTO char *shown = ch_printable(relative ? relative : path, false);
        const char *answer =
            host->ask(host, "%.*s%s: apply? [y/N/q]", (int)(path - line), line, shown);
        if (!answer || ch_list_has_any_case(CH_LIST("q", "quit"), answer))
            return false;
        if (ch_list_has_any_case(CH_LIST("y", "yes"), answer))
            ch_strvec_push(paths, path);
    }
    return all && paths->count == changes.count;
}

int command_apply(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                  ch_error *err)
{
    review item;
    int found = choose_review(host, &item, err);
    if (found == 0)
        host->say(host, CH_LEVEL_INFO, "no private copy waits to be applied; --review makes one");
    if (found <= 0)
        return found;
    CH_AUTO_STRVEC ch_strvec paths = {0};
    chosen_paths(host, argument, &paths);
    const review_choice chosen = {&paths, .exactly = ch_setting_on(host, "changes.ask")};
    if (chosen.exactly) {
        int all = ask_for_each(host, &item, &paths, err);
        if (all < 0 || (!all && !paths.count))
            return all;
        if (all)
            ch_strvec_free(&paths);
    }
    /* If a sandbox is still using the copy, its changes are applied but it is not removed. */
    CH_AUTO_FD int lock = review_lock(&item, err);
    if (lock < 0 && errno != EWOULDBLOCK)
        return -1;
    return review_apply(host, &item, &chosen, lock >= 0 && !review_awaits_changes(&item), err);
}

int command_discard(const ch_host *host, CH_UNUSED const ch_option *option,
                    CH_UNUSED const char *argument, ch_error *err)
{
    review item;
    if (host->value(host, "changes.path"))
        return ch_fail(err,
                       "--discard drops the whole copy; --apply the paths that you want first");
    int found = choose_review(host, &item, err);
    if (found == 0)
        host->say(host, CH_LEVEL_INFO, "this project has no private copy to discard");
    if (found <= 0)
        return found;
    CH_AUTO_FD int lock = review_lock(&item, err);
    if (lock < 0 || review_remove(&item, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_INFO, "discarded the private copy \"%s\"", item.name);
    return 0;
}
