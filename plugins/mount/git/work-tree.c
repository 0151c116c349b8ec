/* Keeps git usable in a work tree of which parts are read-only, and in worktrees made inside. */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    HOOK_LIMIT = 1 << 20
};

/* Husky's set-up rewrites the folder "_" among the hooks, which git ignores. The sandbox gets a
 * writable copy of it, so that `npm ci` succeeds and the host's hooks stay as they are. */
static int copy_husky_folder(const ch_host *host, ch_plan *plan, const char *folder, ch_error *err)
{
    CH_AUTO char *hooks = ch_path_parent(folder);
    CH_AUTO char *real = ch_path_resolve(folder);
    const ch_mount *cover = NULL;
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_equal(mount->entry.role, CH_ROLE_COVER) && ch_equal(mount->source, hooks))
            cover = mount;
    ch_error missing;
    if (!cover || !ch_equal(real, folder) ||
        (!ch_exists(folder) && !ch_has_suffix(hooks, "/.husky")))
        return 0;
    CH_AUTO_FD int point =
        ch_open_below(hooks, "_", O_RDONLY | O_DIRECTORY | O_CREAT, 0777, &missing);
    CH_AUTO char *copy = ch_path_join(host->place(plan)->folder, "git-husky");
    CH_AUTO char *target = ch_path_join(cover->target, "_");
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (point < 0)
        return 0;
    if (ch_make_folders(copy, 0755, err) < 0 || ch_list_folder(folder, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *relative = ch_path_join("_", name);
        CH_AUTO_STRBUF ch_strbuf text = {0};
        struct stat status;
        if (ch_read_below(hooks, relative, HOOK_LIMIT, &text, &missing) <= 0 ||
            fstatat(point, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return 0; /* this is not what husky makes, so it stays read-only */
        if (ch_write_below(copy, name, text.data, text.length, status.st_mode & 0755, false, err) <
            0)
            return -1;
    }
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_path_below(mount->target, target))
            return 0;
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_COVER, .source = copy,
                  .target = target, .access = CH_ACCESS_READ_WRITE, .stands_for = folder);
}

int work_tree_prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    const char *value = git_config_get(&state->config, "core.hookspath");
    if (!value || !state->repository.work_tree)
        return 0;
    CH_AUTO char *whole = ch_path_expand(value, host->paths->home, state->repository.work_tree);
    CH_AUTO char *hooks = ch_path_normalise(whole);
    CH_AUTO char *folder = ch_has_suffix(hooks, "/_") ? ch_copy(hooks) : ch_path_join(hooks, "_");
    return copy_husky_folder(host, plan, folder, err);
}

/* Lists the work tree's read-only paths for check-switch.sh, which refuses a git command that would
 * have to change one. */
static int list_read_only(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const git_repository *repository = &((git_state *)host->state)->repository;
    const char *top =
        repository->work_tree ? host->sandbox_path(host, repository->work_tree) : NULL;
    CH_AUTO_STRBUF ch_strbuf paths = {0};
    CH_EACH (ch_mount, mount, host, plan) {
        const char *rest = top ? ch_path_below(mount->target, top) : NULL;
        CH_AUTO char *framed = rest ? ch_format("/%s/", rest) : NULL;
        if (rest && *rest && mount->access == CH_ACCESS_READ_ONLY && !strstr(framed, "/.git/") &&
            !strchr(mount->target, '\n'))
            ch_strbuf_printf(&paths, "%s\n", rest);
    }
    if (!paths.length)
        return 0;
    CH_AUTO char *text = ch_format("%s\n%s", top, paths.data);
    if (inside_install(host, plan, host->paths->data, "git/check-switch.sh", "git/check-switch",
                       err) < 0)
        return -1;
    return ch_write_below(host->place(plan)->share, "git/read-only", text, strlen(text), 0644,
                          false, err);
}

int work_tree_install_wrapper(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    if (!((git_state *)host->state)->protected_config)
        return 0;
    CH_EACH_STRING (architecture,
                    CH_LIST(HOST_ARCH, ch_equal(HOST_ARCH, "amd64") ? "arm64" : "amd64")) {
        CH_AUTO char *name = ch_format("git/config-writer-%s.so", architecture);
        CH_AUTO char *installed = ch_path_join(host->paths->libexec, ch_path_name(name));
        if (ch_exists(installed) &&
            inside_install(host, plan, host->paths->libexec, ch_path_name(name), name, err) < 0)
            return -1;
    }
    CH_AUTO char *native = ch_path_join(host->place(plan)->share, "git/config-writer-native.so");
    (void)symlink("config-writer-" HOST_ARCH ".so", native);
    if (list_read_only(host, plan, err) < 0)
        return -1;
    return inside_install(host, plan, host->paths->data, "git/wrapper.sh", "bin/git", err);
}

/* A worktree that was added in the sandbox and its git dir refer to each other by sandbox paths.
 * This rewrites both to host paths, which work on the host and in the sandbox. */
static int use_host_paths(const ch_host *host, const ch_plan *plan, const char *common_dir,
                          const char *git_dir, ch_error *err)
{
    CH_AUTO char *record = ch_path_join(ch_path_below(git_dir, common_dir), "gitdir");
    CH_AUTO char *written = git_read_line(common_dir, record);
    const ch_mount *holder = written ? ch_mount_holding(host, plan, written) : NULL;
    if (!holder || !ch_has_suffix(written, "/.git") || holder->access != CH_ACCESS_READ_WRITE ||
        holder->stands_for || !(tree_is_live(holder) || ch_equal(holder->entry.role, CH_ROLE_PIN)))
        return 0;
    const char *relative = ch_path_below(written, holder->target);
    CH_AUTO char *dot_git = ch_path_join(holder->source, relative);
    CH_AUTO char *pointer = git_read_line(holder->source, relative);
    CH_AUTO char *seen = path_in_sandbox(host, plan, common_dir);
    CH_AUTO char *expected =
        ch_format("gitdir: %s/%s", seen ? seen : host->sandbox_path(host, common_dir),
                  ch_path_below(git_dir, common_dir));
    CH_AUTO char *forward = ch_format("gitdir: %s\n", git_dir);
    CH_AUTO char *back = ch_format("%s\n", dot_git);
    if (ch_equal(dot_git, written) || !ch_equal(pointer, expected))
        return 0;
    if (ch_write_below(common_dir, record, back, strlen(back), 0644, false, err) < 0)
        return -1;
    return ch_write_below(holder->source, relative, forward, strlen(forward), 0644, false, err);
}

void work_tree_adopt_new(const ch_host *host, const ch_plan *plan)
{
    CH_EACH_STRING (common_dir, ch_strvec_list(&((git_state *)host->state)->common_dirs)) {
        CH_AUTO_STRVEC ch_strvec git_dirs = {0};
        git_list_worktrees(common_dir, &git_dirs);
        CH_EACH_STRING (git_dir, ch_strvec_list(&git_dirs)) {
            ch_error err;
            if (use_host_paths(host, plan, common_dir, git_dir, &err) < 0)
                host->say(host, CH_LEVEL_WARNING, "%s; run `git worktree repair`", err.message);
        }
    }
}
