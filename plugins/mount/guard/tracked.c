/* A hidden file looks empty in the sandbox, and git there must not commit it that way. So a tracked
 * one is marked skip-worktree for the run, and an untracked one is ignored. */
#include "common/git/glob.h"
#include "common/git/marks.h"
#include "common/git/repository.h"
#include "mount/guard/guard.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

/* In the share folder. It may hold the user's own global patterns already. */
#define IGNORE_FILE "git/ignore"

static int mark(const ch_host *host, const git_repository *repository, const ch_strvec *paths,
                ch_error *err)
{
    guard_state *state = host->state;
    int record = git_marks_hold(host, repository->git_dir, err);
    if (record < 0)
        return -1;
    state->records = ch_resize(state->records, state->record_count + 1, sizeof record);
    state->records[state->record_count++] = record;
    return git_marks_set(host, record, repository->git_dir, paths, err);
}

static bool is_mounted(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *target =
            tree_is_users(mount) ? tree_target_through(host, plan, mount, path) : NULL;
        if (target)
            return true;
    }
    return false;
}

/* Returns the work tree that holds the path, or "" if the sandbox sees no repository for it. */
static char *work_tree_of(const ch_host *host, const ch_plan *plan, const char *path)
{
    GIT_AUTO_REPOSITORY git_repository repository = {0};
    CH_AUTO char *folder = ch_path_parent(path);
    ch_error ignored;
    if (git_repository_find(folder, &repository, &ignored) <= 0 ||
        ch_path_below(path, repository.git_dir) || !is_mounted(host, plan, repository.git_dir))
        return ch_copy("");
    return CH_TAKE(repository.work_tree);
}

/* Makes git in the sandbox ignore the paths, so that an untracked one is not added as an empty
 * file. It also sets sparse.expectFilesOutsideOfPatterns, without which git in a sparse checkout
 * removes the skip-worktree mark from a file that exists. */
static int ignore(const ch_host *host, ch_plan *plan, const ch_strvec *paths, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    const char *share = host->place(plan)->share;
    if (ch_read_below(share, IGNORE_FILE, CH_OUTPUT_LIMIT, &text, err) < 0)
        return -1;
    ch_strbuf_puts(&text, "\n");
    CH_EACH_STRING (path, ch_strvec_list(paths)) {
        CH_AUTO char *quoted = git_glob_quote(path);
        if (!strchr(path, '\n'))
            ch_strbuf_printf(&text, "/%s\n", quoted);
    }
    if (ch_write_below(share, IGNORE_FILE, text.data, text.length, 0644, false, err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_variable, .name = "GIT_CONFIG_PARAMETERS",
                  .value = "'core.excludesFile=" CH_SANDBOX_SHARE "/" IGNORE_FILE "' "
                           "'sparse.expectFilesOutsideOfPatterns=true'",
                  .join = CH_JOIN_APPEND_WORDS);
}

int tracked_mark(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_strvec *hidden = &((guard_state *)host->state)->hidden;
    CH_AUTO_STRVEC ch_strvec trees = {0};
    CH_AUTO_STRVEC ch_strvec all = {0};
    CH_EACH_STRING (path, ch_strvec_list(hidden))
        ch_strvec_adopt(&trees, work_tree_of(host, plan, path));
    /* Handle all the paths of one work tree together, and blank their entries in `trees`. */
    for (size_t first = 0; first < trees.count; first++) {
        GIT_AUTO_REPOSITORY git_repository repository = {0};
        if (!*trees.items[first] || git_repository_open(trees.items[first], &repository, err) <= 0)
            continue;
        CH_AUTO_STRVEC ch_strvec paths = {0};
        for (size_t i = first; i < trees.count; i++) {
            if (ch_equal(trees.items[i], repository.work_tree)) {
                ch_strvec_push(&paths, ch_path_below(hidden->items[i], repository.work_tree));
                *trees.items[i] = '\0';
            }
        }
        ch_strvec_extend(&all, ch_strvec_list(&paths));
        if (mark(host, &repository, &paths, err) < 0)
            return ch_fail_within(err, "cannot hide files from git in %s", repository.work_tree);
    }
    return all.count ? ignore(host, plan, &all, err) : 0;
}

int tracked_unmark(const ch_host *host, ch_error *err)
{
    guard_state *state = host->state;
    while (state->record_count)
        ch_close(&state->records[--state->record_count]);
    free(CH_TAKE(state->records));
    return git_marks_clear(host, err);
}
