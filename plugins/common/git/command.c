#include "common/git/command.h"

#include "util/strvec.h"

/* None of these reads a file of the work tree, shows a diff or checks a signature, unless an
 * argument asks for it. update-index does, so give it an empty work tree. */
static const char *const plumbing[] = {
    "bundle",         "cat-file",   "check-ref-format", "config",   "for-each-ref",
    "index-pack",     "init",       "ls-files",         "ls-tree",  "merge-base",
    "pack-objects",   "rev-list",   "rev-parse",        "show-ref", "symbolic-ref",
    "unpack-objects", "update-ref", "update-index",     NULL,
};

static const char *const overrides[] = {
    "core.hooksPath=/dev/null", "core.fsmonitor=",  "core.alternateRefsCommand=true", "gc.auto=0",
    "maintenance.auto=false",   "safe.directory=*", "submodule.recurse=false",        NULL,
};

static const char *const variables[] = {
    "GIT_CONFIG_NOSYSTEM=1",
    "GIT_CONFIG_GLOBAL=/dev/null",
    "GIT_ATTR_NOSYSTEM=1",
    /* A partial clone would fetch missing objects, with a program that its config names. */
    "GIT_ALLOW_PROTOCOL=",
    "GIT_NO_REPLACE_OBJECTS=1",
    "GIT_OPTIONAL_LOCKS=0",
    "GIT_TERMINAL_PROMPT=0",
    "LC_ALL=C",
    NULL,
};

int git_start(ch_job *job, const git_command *command, ch_error *err)
{
    if (!command->own && !ch_list_has(plumbing, command->arguments[0]))
        return ch_fail(err, "`git %s` could run a program of the project's", command->arguments[0]);
    CH_AUTO char *git = ch_find_program("git");
    if (!git)
        return ch_fail(err, "git is not on the PATH; install it");

    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_push(&argv, git, "--no-pager");
    CH_EACH_STRING (setting, overrides)
        ch_strvec_push(&argv, "-c", setting);
    ch_strvec_extend(&argv, command->arguments);

    CH_AUTO_STRVEC ch_strvec env = {0};
    ch_strvec_extend(&env, variables);
    ch_strvec_pushf(&env, "PATH=%s", getenv("PATH"));
    if (command->git_dir)
        ch_strvec_pushf(&env, "GIT_DIR=%s", command->git_dir);
    if (command->work_tree)
        ch_strvec_pushf(&env, "GIT_WORK_TREE=%s", command->work_tree);
    ch_strvec_extend(&env, command->env);

    ch_process process = {.argv = ch_strvec_list(&argv),
                          .env = ch_strvec_list(&env),
                          .clear_env = true,
                          .folder = command->work_tree,
                          .in = command->in,
                          .out = command->out,
                          .own_session = true};
    return ch_job_start(job, &process, err);
}

int git_run(const git_command *command, ch_strbuf *output, ch_error *err)
{
    ch_job job = {0};
    if (git_start(&job, command, err) < 0)
        return -1;
    return ch_job_finish(&job, command->seconds, output, err);
}
