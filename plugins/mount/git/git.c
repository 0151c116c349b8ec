/* The git plugin. It makes git work in the sandbox, and stops the sandbox from planting a program
 * that the host's git would run. */
#include "mount/git/git.h"

#include "common/git/effective.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static int mount_part(const ch_host *host, ch_plan *plan, const char *path, ch_access access,
                      ch_error *err)
{
    const char *target = host->sandbox_path(host, path);
    const ch_mount *holder = ch_mount_holding(host, plan, target);
    CH_AUTO char *shown = holder ? tree_target_through(host, plan, holder, path) : NULL;
    /* Add nothing if the path is already visible in the right place. The exception is a git dir
     * that needs to be writable and lies inside a read-only mount. */
    if (ch_equal(shown, target) && (holder->access == CH_ACCESS_READ_WRITE ||
                                    holder->access == access || ch_equal(holder->source, path)))
        return 0;
    return CH_ADD(host, plan, err, ch_mount, .entry.role = TREE_ROLE_REPOSITORY, .source = path,
                  .target = target, .access = access);
}

/* Whether to mount a repository that was found in or above the current folder. One that covers the
 * whole home, or that somebody left in a folder such as /tmp, is not the user's project. */
static bool is_the_project(const ch_host *host, const git_repository *repository)
{
    struct stat top, current;
    if (ch_equal(repository->work_tree, host->paths->current))
        return true;
    return !ch_path_below(host->paths->home, repository->work_tree) &&
           stat(repository->work_tree, &top) == 0 && !(top.st_mode & S_ISVTX) &&
           stat(host->paths->current, &current) == 0 &&
           (top.st_uid == current.st_uid || top.st_uid == getuid());
}

static int mount_repository(const ch_host *host, ch_plan *plan, ch_access access, ch_error *err)
{
    const git_repository *repository = &((git_state *)host->state)->repository;
    const char *top = repository->work_tree;
    if (mount_part(host, plan, top, CH_ACCESS_READ_ONLY, err) < 0 ||
        mount_part(host, plan, repository->common_dir, access, err) < 0)
        return -1;
    const ch_mount *tree = ch_mount_holding(host, plan, host->sandbox_path(host, top));
    if (ch_equal(tree->entry.role, TREE_ROLE_REPOSITORY) &&
        CH_ADD(host, plan, err, ch_note,
               .text = host->keep(host,
                                  "The rest of the repository is read-only; --mount-rw %s "
                                  "opens it.",
                                  top)) < 0)
        return -1;
    CH_AUTO char *borrowed = git_read_line(repository->common_dir, "objects/info/alternates");
    if (!borrowed || !*borrowed)
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = host->keep(host,
                                     "This repository borrows objects from %s, which is not "
                                     "mounted; `git repack -a` copies them in.",
                                     borrowed));
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    git_repository_free(&state->repository);
    git_config_free(&state->config);
    if (git_repository_find(host->paths->current, &state->repository, err) < 0)
        host->say(host, CH_LEVEL_WARNING, "git will not work in the sandbox: %s", err->message);
    if (state->repository.work_tree && !is_the_project(host, &state->repository))
        git_repository_free(&state->repository);
    const git_repository *repository = state->repository.work_tree ? &state->repository : NULL;
    ch_job_cancel(&state->listing);
    if (git_config_load(&state->config, host->paths->home, repository, err) < 0)
        host->say(host, CH_LEVEL_WARNING, "%s", err->message);
    else
        git_effective_start(&state->listing, repository);

    const ch_mount *workspace = (const void *)host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    if (repository && workspace && tree_is_live(workspace) &&
        mount_repository(host, plan, workspace->access, err) < 0)
        return -1;
    return inside_contribute(host, plan, err) < 0 ? -1 : ssh_contribute(host, plan, err);
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    if (protect_plan(host, plan, err) < 0)
        return -1;
    git_effective_finish(&state->listing, state->repository.work_tree ? &state->repository : NULL,
                         &state->config);
    return inside_adjust(host, plan, err) < 0 ? -1 : signing_adjust(host, plan, err);
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    missing_report(host, plan);
    if (placeholders_fill(host, plan, err) < 0 || config_copies_prepare(host, plan, err) < 0 ||
        work_tree_prepare(host, plan, err) < 0 || work_tree_install_wrapper(host, plan, err) < 0)
        return -1;
    return inside_write(host, plan, err);
}

static int on_change(const ch_host *host, CH_UNUSED int fd, CH_UNUSED void *data, ch_error *err)
{
    bool changed[WATCH_COUNT] = {false};
    tree_watch_read(&((git_state *)host->state)->watch, changed);
    if (changed[WATCH_PATHS] && watched_paths_check(host, err) < 0)
        return -1;
    if (changed[WATCH_CONFIG])
        config_copies_refresh(host);
    return 0;
}

static int start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    if (watched_paths_start(host, plan, err) < 0 || config_copies_start(host, plan, err) < 0)
        return -1;
    if (state->watch.open)
        host->watch(host, state->watch.fd, on_change, NULL);
    state->launched = true;
    return 0;
}

static int attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    return ssh_attach(host, sandbox, err) < 0 ? -1 : signing_attach(host, sandbox, err);
}

static void take_changes_back(const ch_host *host, const ch_plan *plan)
{
    config_copies_take_back(host, host->place(plan));
    work_tree_adopt_new(host, plan);
}

static int after_command(const ch_host *host, ch_sandbox *sandbox, CH_UNUSED uint32_t running,
                         CH_UNUSED ch_error *err)
{
    take_changes_back(host, host->plan_of(sandbox));
    return 0;
}

static int stop(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    gate_stop(&state->ssh_gate);
    gate_stop(&state->sign_gate);
    tree_watch_close(host, &state->watch);
    int result = watched_paths_stop(host, err);
    if (state->launched)
        take_changes_back(host, plan);
    placeholders_release(host);
    return result;
}

static int recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    int result = watched_paths_recover(host, dead, err);
    config_copies_take_back(host, dead);
    return result;
}

/* The sandbox's monitor may have been killed before it applied the changes to git's config. */
static int remove_sandbox(const ch_host *host, const ch_place *place, CH_UNUSED const char *project,
                          CH_UNUSED ch_error *err)
{
    config_copies_take_back(host, place);
    return 0;
}

static void release(const ch_host *host)
{
    git_state *state = host->state;
    git_repository_free(&state->repository);
    git_config_free(&state->config);
    ch_job_cancel(&state->listing);
    ch_strvec_free(&state->common_dirs);
    ch_strvec_free(&state->config_copies);
    ch_strbuf_free(&state->required_filters);
    ch_strvec_free(&state->signer);
    ch_strvec_free(&state->replacement_texts);
    ch_strvec_free(&state->watched_paths);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "git.protect", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_GRANT_IF_OFF,
               .grant = "let the agent change git's hooks and config, with git.protect =",
               .help = "keep hooks, config and all else that git runs read-only"),
    CH_SETTING(.name = "git.ssh_agent", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_GRANT_IF_ON,
               .grant = "let the agent sign in with your SSH keys, with git.ssh_agent =",
               .help = "let the sandbox use the host's SSH agent"),
    CH_SETTING(.name = "git.sign", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_GRANT_IF_ON,
               .grant = "let the agent sign commits with your key, with git.sign =",
               .help = "have the host sign the sandbox's commits and tags"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--ssh-agent", .group = "Running", .setting = "git.ssh_agent",
              .help = "let the sandbox use the keys in the host's SSH agent"),
    CH_OPTION(.name = "--sign-commits", .group = "Running", .setting = "git.sign",
              .help = "have the host sign commits and tags; your key stays outside"),
    {0},
};

static const ch_ops ops = {
    .size = sizeof ops,
    .contribute = contribute,
    .adjust = adjust,
    .prepare = prepare,
    .start = start,
    .attach = attach,
    .stop = stop,
    .release = release,
    .recover = recover,
    .after_command = after_command,
    .remove_sandbox = remove_sandbox,
};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 40, .name = "git",
          .help = "git's settings and repository, with its hooks and config protected",
          .state_size = sizeof(git_state), .options = options, .settings = settings, .ops = &ops)
