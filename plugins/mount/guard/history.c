/* A runtime on another machine is never sent a hidden file, but it is sent the repository's
 * history. This warns if that history contains the file. */
#include "common/git/command.h"
#include "common/git/repository.h"
#include "common/tree/hidden.h"
#include "mount/guard/guard.h"
#include "util/path.h"

enum {
    SEARCH_SECONDS = 5, /* for all paths together */
};

/* Gives 1 if a commit has changed one of the paths, 0 if none has, or -1 if git did not say. */
static int is_in_history(const git_repository *repository, const char *const *paths,
                         int64_t deadline)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf commit = {0};
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_push(&words, "rev-list", "--max-count=1", "--all", "--full-history", "--");
    CH_EACH_STRING (path, paths)
        ch_strvec_pushf(&words, ":(top,literal)%s", path);
    const git_command command = {.arguments = ch_strvec_list(&words),
                                 .git_dir = repository->git_dir,
                                 .work_tree = repository->work_tree,
                                 .seconds = SEARCH_SECONDS};
    if (ch_now_ms() > deadline || git_run(&command, &commit, &ignored) != 0)
        return -1;
    return commit.length > 0;
}

int history_warn(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    GIT_AUTO_REPOSITORY git_repository repository = {0};
    CH_AUTO_STRVEC ch_strvec hidden = {0};
    CH_AUTO_STRVEC ch_strvec paths = {0};
    if (!host->copies_files(host) || !CH_FIRST(ch_hide, host, plan) ||
        git_repository_find(host->paths->current, &repository, err) <= 0)
        return 0;
    if (tree_hidden_paths(host, plan, repository.work_tree, &hidden, err) < 0)
        return -1;
    CH_EACH_STRING (path, ch_strvec_list(&hidden))
        ch_strvec_push(&paths, ch_path_below(path, repository.work_tree));
    int64_t deadline = ch_now_ms() + SEARCH_SECONDS * INT64_C(1000);
    if (!paths.count || is_in_history(&repository, ch_strvec_list(&paths), deadline) == 0)
        return 0;
    CH_EACH_STRING (path, ch_strvec_list(&paths)) {
        int found = is_in_history(&repository, CH_LIST(path), deadline);
        if (found)
            host->say(host, CH_LEVEL_WARNING,
                      "%s is hidden, but git's history %s it, and that history is sent to %s", path,
                      found > 0 ? "holds" : "may hold", host->runtime(host)->name);
    }
    return 0;
}
