#include "paths.h"

#include "keep.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

#include <limits.h>
#include <pwd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

ch_paths paths;
static const char *started_in;
static const char *config_homes[3];

static const char *resolved(const char *folder, const char *rest)
{
    CH_AUTO char *path = ch_path_join(folder, rest);
    return keep_own(ch_path_resolve(path));
}

static const char *own_executable(void)
{
#ifdef __APPLE__
    char path[PATH_MAX];
    uint32_t size = sizeof path;
    return _NSGetExecutablePath(path, &size) == 0 ? keep_own(realpath(path, NULL)) : NULL;
#else
    return keep_own(realpath("/proc/self/exe", NULL));
#endif
}

/* Gives where a folder that was set by ./configure is now. An install can be moved as a whole, so
 * the folder is found by its path relative to the executable. */
static const char *installed(const char *configured)
{
    CH_AUTO char *top = ch_path_parent(paths.program);
    CH_AUTO char *shared = ch_path_normalise(BINDIR);
    CH_AUTO char *wanted = ch_path_normalise(configured);
    CH_AUTO char *unmoved = ch_path_resolve(shared);
    if (ch_equal(top, unmoved))
        return resolved(wanted, "");
    while (!ch_path_below(wanted, shared)) {
        CH_AUTO char *old_top = CH_TAKE(top);
        CH_AUTO char *old_shared = CH_TAKE(shared);
        top = ch_path_parent(old_top);
        shared = ch_path_parent(old_shared);
    }
    return resolved(top, ch_path_below(wanted, shared));
}

static const char *base_folder(const char *variable, const char *fallback)
{
    const char *value = ch_getenv(variable);
    return value && value[0] == '/' ? resolved(value, "") : resolved(paths.home, fallback);
}

const char *paths_started_in(void)
{
    return started_in;
}

const char *const *paths_config_homes(void)
{
    return config_homes;
}

static void find_settings(void)
{
    const char *usual = resolved(paths.home, ".config");
    config_homes[0] = base_folder("XDG_CONFIG_HOME", ".config");
    config_homes[1] = ch_equal(config_homes[0], usual) ? NULL : usual;
    paths.global = resolved(config_homes[0], PACKAGE);
    if (!ch_is_folder(paths.global) && ch_is_folder(resolved(usual, PACKAGE)))
        paths.global = resolved(usual, PACKAGE);
    paths.local = keep_own(ch_path_join(paths.current, LOCAL_FOLDER));
    /* Never relocated, so that a copy of the program is bound by the same policy. */
    paths.system = SYSCONFDIR "/" PACKAGE;
}

const char *paths_users_plugins(void)
{
    return resolved(paths.home, ".local/lib/" PACKAGE "/plugins");
}

static void find_plugin_folders(void)
{
    CH_AUTO_STRVEC ch_strvec listed = {0};
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_push(&listed, installed(PLUGINDIR), paths_users_plugins());
    ch_strvec_split(&listed, getenv("COPILOT_HERE_PLUGIN_PATH"), ":");
    CH_EACH_STRING (folder, ch_strvec_list(&listed)) {
        const char *real = resolved(folder[0] == '/' ? "/" : paths.current, folder);
        if (!ch_list_has(ch_strvec_list(&folders), real))
            ch_strvec_push(&folders, real);
    }
    paths.plugins = keep_list(ch_strvec_list(&folders));
}

const char *paths_project_of(const char *folder)
{
    for (const char *top = folder;; top = keep_own(ch_path_parent(top))) {
        if (ch_exists(keep("%s/.git", top)))
            return top;
        if (ch_equal(top, "/"))
            return folder;
    }
}

/* The resolved path that a one-line file of git's holds after `prefix`, or NULL. */
static const char *read_pointer(const char *folder, const char *name, const char *prefix)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    if (ch_read_below(folder, name, PATH_MAX, &text, &ignored) != 1)
        return NULL;
    const char *path = ch_skip_prefix(ch_trim(text.data), prefix);
    return path ? resolved(path[0] == '/' ? "/" : folder, path) : NULL;
}

const char *paths_repository_of(const char *folder)
{
    const char *top = paths_project_of(folder);
    const char *git_dir = read_pointer(top, ".git", "gitdir: ");
    /* A project can contain a forged .git file, so the repository must point back to this work
     * tree. */
    if (!git_dir || !ch_equal(read_pointer(git_dir, "gitdir", ""), keep("%s/.git", top)))
        return top;
    const char *worktrees = keep_own(ch_path_parent(git_dir));
    if (!ch_equal(ch_path_name(worktrees), "worktrees"))
        return top;
    const char *common = keep_own(ch_path_parent(worktrees));
    return ch_equal(ch_path_name(common), ".git") ? keep_own(ch_path_parent(common)) : common;
}

bool paths_in_project(const char *path)
{
    /* The home and the folders above it never count as the project, even if they are a repository.
     * They hold the user's own programs, and are mounted only if the user asks. */
    const char *top = ch_path_below(paths.home, paths.project) ? paths.current : paths.project;
    return !ch_path_below(paths.home, top) && ch_path_below(path, top);
}

static void clean_search_path(void)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    CH_AUTO_STRVEC ch_strvec safe = {0};
    ch_strvec_split(&folders, getenv("PATH"), ":");
    CH_EACH_STRING (folder, ch_strvec_list(&folders))
        if (folder[0] == '/' && !paths_in_project(keep_own(ch_path_normalise(folder))) &&
            !paths_in_project(resolved(folder, "")))
            ch_strvec_push(&safe, folder);
    CH_AUTO char *joined = ch_list_join(ch_strvec_list(&safe), ":");
    setenv("PATH", safe.count ? joined : "/usr/bin:/bin", 1);
}

int paths_find(ch_error *err)
{
    const char *home = ch_getenv("HOME");
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    home = user ? user->pw_dir : home;
    if (!home || home[0] != '/')
        return ch_fail(err, "the home folder is unknown; set HOME to its absolute path");
    paths.home = resolved(home, "");
    if (!(paths.current = keep_own(realpath(".", NULL))))
        return ch_fail_errno(err, "cannot find the current folder");
    started_in = started_in ? started_in : paths.current;
    if (!(paths.program = own_executable()))
        return ch_fail_errno(err, "cannot find this program's own file");
    paths.libexec = installed(PKGLIBEXECDIR);
    paths.data = installed(PKGDATADIR);
    paths.project = paths_project_of(paths.current);
    paths.project_id = keep_own(ch_folder_id(paths.project));
    paths.cache = resolved(base_folder("XDG_CACHE_HOME", ".cache"), PACKAGE);
    paths.state = resolved(base_folder("XDG_STATE_HOME", ".local/state"), PACKAGE);
    paths.runs = resolved(paths.state, "runs");
    find_settings();
    find_plugin_folders();
    clean_search_path();
    return 0;
}

/* Whether the path is in a dot file or dot folder of the home, such as ~/.npmrc. Programs look for
 * those in the sandbox's home, so --same-path does not apply to them, unless the current folder is
 * inside that dot folder. */
static bool is_home_setting(const char *path)
{
    const char *rest = ch_path_below(path, paths.home);
    if (!rest || rest[0] != '.')
        return false;
    CH_AUTO char *top = ch_copy_n(path, (size_t)(rest - path) + strcspn(rest, "/"));
    return !ch_path_below(paths.current, top);
}

const char *paths_in_sandbox(const char *path, bool same_path)
{
    bool needed_by_system = ch_is_system_path(path) || (ch_is_system_path(paths.current) &&
                                                        ch_path_below(path, paths.current));
    if (same_path && !needed_by_system && !is_home_setting(path))
        return keep_copy(path);
    return keep_own(ch_usual_sandbox_path(paths.home, path));
}

const char *paths_short(const char *path)
{
    const char *here = ch_path_below(path, paths.current);
    if (here && *here && !ch_path_below(paths.home, paths.current))
        return here;
    const char *rest = ch_path_below(path, paths.home);
    return rest ? keep_own(ch_path_join("~", rest)) : path;
}
