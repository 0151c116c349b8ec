#include "common/git/effective.h"

#include "util/path.h"
#include "util/text.h"

enum {
    GIT_SECONDS = 10
};

static const char *start_folder(const git_repository *repository)
{
    return repository && repository->work_tree ? repository->work_tree : "/";
}

void git_effective_start(ch_job *job, const git_repository *repository)
{
    CH_AUTO char *git = ch_find_program("git");
    /* With a relative GIT_DIR, `includeIf gitdir:` also matches the path in $PWD, as it does when
     * the user runs git. */
    CH_AUTO char *git_dir = ch_format("GIT_DIR=%s", !repository             ? "/dev/null"
                                                    : repository->work_tree ? ".git"
                                                                            : repository->git_dir);
    const ch_process process = {
        .argv = CH_LIST(git, "--no-pager", "config", "--list", "--null", "--show-scope",
                        "--show-origin"),
        .env = CH_LIST(git_dir, "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CONFIG"),
        .folder = start_folder(repository),
        .own_session = true};
    ch_error ignored;
    if (git)
        (void)ch_job_start(job, &process, &ignored);
}

/* Each setting is three strings: its scope, its origin, and "KEY" or "KEY\nVALUE". */
static int parse_listing(ch_strbuf *listing, const char *folder, git_config *config)
{
    for (size_t at = 0; at < listing->length;) {
        char *fields[3];
        for (size_t i = 0; i < CH_COUNT(fields); i++) {
            if (at >= listing->length)
                return -1;
            fields[i] = listing->data + at;
            at += strlen(fields[i]) + 1;
        }
        char *newline = strchr(fields[2], '\n');
        if (newline)
            *newline = '\0';
        ch_error ignored;
        if (git_config_collect(config, fields[2], newline ? newline + 1 : "true", &ignored) < 0)
            return -1;
        git_setting *added = &config->items[config->count - 1];
        const char *file = ch_skip_prefix(fields[1], "file:");
        added->local = ch_list_has(CH_LIST("local", "worktree"), fields[0]);
        if (file)
            added->origin = *file == '/' ? ch_copy(file) : ch_path_join(folder, file);
    }
    return 0;
}

void git_effective_finish(ch_job *job, const git_repository *repository, git_config *config)
{
    CH_AUTO_STRBUF ch_strbuf listing = {0};
    GIT_AUTO_CONFIG git_config answer = {0};
    ch_error ignored;
    if (!job->pid || ch_job_finish(job, GIT_SECONDS, &listing, &ignored) != 0 ||
        parse_listing(&listing, start_folder(repository), &answer) < 0)
        return;
    git_config_free(config);
    *config = answer;
    answer = (git_config){0};
}

int git_effective_load(git_config *config, const char *home, const git_repository *repository,
                       ch_error *err)
{
    ch_job job = {0};
    if (git_config_load(config, home, repository, err) < 0)
        return -1;
    git_effective_start(&job, repository);
    git_effective_finish(&job, repository, config);
    return 0;
}
