#include "installed.h"

#include "caches.h"
#include "common/git/glob.h"
#include "local_bin.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <glob.h>

typedef struct toolchain {
    const char *pattern;            /* how its folder on the PATH ends, once links are resolved */
    bool parent;                    /* the toolchain's root is the parent of that folder */
    const char *variable;           /* a variable to set to the root, or NULL */
    const char *const *credentials; /* files to hide in the root, besides usual_credentials */
    /* An optional second folder, such as ~/.rustup: the variable that names it, its default path in
     * the home, and the parts of it to mount. The rest is not mounted, since other tools may use it
     * too. */
    const char *store_variable, *store, *const *store_parts;
} toolchain;

/* The first row that matches is used. Any other folder on the PATH could hold anything, and is not
 * mounted. */
static const toolchain toolchains[] = {
    {"*nvm/versions/node/*/bin", true},
    {"node-versions/*/installation/bin", true},
    {".nodenv/shims", true, "NODENV_ROOT", CH_LIST("vars")},
    {".bun/bin"},
    {".deno/bin"},
    {"*cargo/bin", .store_variable = "RUSTUP_HOME", .store = ".rustup",
     .store_parts = CH_LIST("toolchains", "update-hashes", "settings.toml")},
    {"*pyenv/shims", true, "PYENV_ROOT"},
    {".rbenv/shims", true, "RBENV_ROOT", CH_LIST("vars")},
    {".goenv/shims", true, "GOENV_ROOT"},
    {"sdk/go1*/bin", true},
    {".local/go/bin", true},
    {"go/bin"},
    {".sdkman/candidates/java/*/bin", true, "JAVA_HOME"},
    {".sdkman/candidates/*/*/bin", true},
    {".dotnet", false, "DOTNET_ROOT", CH_LIST("corefx")},
    {".dotnet/tools"},
    {"mise/installs/*/*/bin", true},
    {".linuxbrew/bin", true,
     .credentials = CH_LIST("etc/gitconfig", "etc/homebrew", "var", "Homebrew/.git/config",
                            "Homebrew/Library/Taps/*/*/.git/config")},
};

#define MAVEN_SETTINGS "conf/settings.xml"

/* The places in a toolchain's root where a version may be installed, and the files in each such
 * place that may hold a credential. */
static const char *const installations[] = {
    "", "versions/*/", "versions/*/envs/*/", "envs/*/", "plugins/*/", "Cellar/*/*/libexec/", NULL};
static const char *const usual_credentials[] = {"etc/npmrc",
                                                "etc/gemrc",
                                                "pip.conf",
                                                ".condarc",
                                                "init.d",
                                                "gradle.properties",
                                                MAVEN_SETTINGS,
                                                "conf/tomcat-users.xml",
                                                "credentials.toml",
                                                ".git/config",
                                                NULL};

static const toolchain *toolchain_on_path(const char *folder)
{
    for (const toolchain *row = toolchains; row < toolchains + CH_COUNT(toolchains); row++) {
        CH_AUTO char *pattern = ch_format("**/%s", row->pattern);
        if (git_glob_match(pattern, folder + 1))
            return row;
    }
    return NULL;
}

static const ch_mount *readable_mount(const ch_host *host, const ch_plan *plan, const char *path)
{
    const ch_mount *mount = ch_mount_holding(host, plan, path);
    return mount && mount->access != CH_ACCESS_HIDDEN && ch_equal(mount->source, mount->target)
               ? mount
               : NULL;
}

/* Whether the folder overlaps the project, or contains the home or copilot_here's own files. */
static bool holds_too_much(const ch_host *host, const char *folder)
{
    const ch_paths *paths = host->paths;
    CH_EACH_STRING (path, CH_LIST(paths->home, paths->project, paths->global, paths->state,
                                  paths->cache, paths->runs))
        if (ch_path_below(path, folder))
            return true;
    return ch_path_below(folder, paths->project) != NULL;
}

/* Whether a hide rule covers the folder. A mount inside a hidden folder is normally visible, but
 * the user did not ask for this one, so we must leave it out. */
static bool is_denied(const ch_host *host, const ch_plan *plan, const char *folder)
{
    const ch_paths *paths = host->paths;
    CH_EACH (ch_hide, hide, host, plan) {
        CH_AUTO char *whole =
            ch_path_expand(hide->pattern, paths->home, hide->base ? hide->base : paths->current);
        CH_AUTO char *real = ch_path_resolve(whole);
        CH_AUTO char *below = ch_path_join(real, "**");
        if (ch_path_below(folder, real) || git_glob_match(below, folder))
            return true;
    }
    return false;
}

static int mount_read_only(const ch_host *host, ch_plan *plan, const char *folder,
                           const char *origin, ch_error *err)
{
    if (readable_mount(host, plan, folder))
        return 0;
    return CH_ADD(host, plan, err, ch_mount, .entry.role = ROLE_TOOLCHAIN,
                  .protection = CH_PROTECTION_NONE, .entry.origin = origin, .source = folder,
                  .target = folder, .access = CH_ACCESS_READ_ONLY);
}

/* Hides a credential file. Maven fails on an empty settings.xml, so it gets a minimal one. */
static int mask(const ch_host *host, ch_plan *plan, const char *path, bool maven, ch_error *err)
{
    CH_AUTO char *plain = ch_path_join(host->paths->data, "toolchain/maven-settings.xml");
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_COVER,
                  .source = maven ? plain : path, .target = path,
                  .access = maven ? CH_ACCESS_READ_ONLY : CH_ACCESS_HIDDEN,
                  .stands_for = maven ? path : NULL);
}

/* Hides the files in `folder` that match. A symlink that leads out of the folder is skipped, since
 * this mount does not expose its target. */
static int hide_matches(const ch_host *host, ch_plan *plan, const char *folder, const char *pattern,
                        ch_error *err)
{
    CH_AUTO char *quoted = git_glob_quote(folder);
    CH_AUTO char *whole = ch_path_join(quoted, pattern);
    CH_CLEANUP(globfree) glob_t matches = {0};
    if (glob(whole, 0, NULL, &matches) != 0)
        return 0;
    CH_EACH_STRING (match, (const char *const *)matches.gl_pathv) {
        CH_AUTO char *real = realpath(match, NULL);
        if (real && ch_path_below(real, folder) &&
            mask(host, plan, real, ch_has_suffix(match, MAVEN_SETTINGS), err) < 0)
            return -1;
    }
    return 0;
}

static int hide_usual_credentials(const ch_host *host, ch_plan *plan, const char *folder,
                                  ch_error *err)
{
    CH_EACH_STRING (installation, installations) {
        CH_EACH_STRING (file, usual_credentials) {
            CH_AUTO char *pattern = ch_format("%s%s", installation, file);
            if (hide_matches(host, plan, folder, pattern, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int add_store(const ch_host *host, ch_plan *plan, const toolchain *row, ch_error *err)
{
    const char *given = ch_getenv(row->store_variable);
    CH_AUTO char *path =
        ch_path_expand(given ? given : row->store, host->paths->home, host->paths->home);
    CH_AUTO char *folder = realpath(path, NULL);
    if (!folder)
        return 0;
    CH_EACH_STRING (name, row->store_parts) {
        CH_AUTO char *part = ch_path_join(folder, name);
        CH_AUTO char *real = realpath(part, NULL);
        if (ch_equal(real, part) && !holds_too_much(host, part) && !is_denied(host, plan, part) &&
            mount_read_only(host, plan, part, NULL, err) < 0)
            return -1;
    }
    return ch_add_variable(host, plan, row->store_variable, folder, err);
}

static int add_toolchain(const ch_host *host, ch_plan *plan, const char *bin, ch_error *err)
{
    const toolchain *row = toolchain_on_path(bin);
    if (!row)
        return 0;
    CH_AUTO char *folder = row->parent ? ch_path_parent(bin) : ch_copy(bin);
    if (holds_too_much(host, folder) || is_denied(host, plan, folder))
        return 0;
    if (mount_read_only(host, plan, folder, NULL, err) < 0 ||
        (row->variable && ch_add_variable(host, plan, row->variable, folder, err) < 0) ||
        (row->store && add_store(host, plan, row, err) < 0))
        return -1;
    CH_EACH_STRING (pattern, row->credentials)
        if (hide_matches(host, plan, folder, pattern, err) < 0)
            return -1;
    return hide_usual_credentials(host, plan, folder, err);
}

static int add_named_folder(const ch_host *host, ch_plan *plan, const ch_value *value,
                            ch_error *err)
{
    CH_AUTO char *path = ch_path_expand(value->text, host->paths->home, host->paths->home);
    CH_AUTO char *folder = realpath(path, NULL);
    if (!folder) {
        host->say(host, CH_LEVEL_WARNING, "%s: the toolchain %s does not exist", value->origin,
                  path);
        return 0;
    }
    if (holds_too_much(host, folder))
        return ch_fail(err,
                       "%s: %s overlaps the home, the project or copilot_here's own files; "
                       "name the toolchain's own folder",
                       value->origin, folder);
    if (mount_read_only(host, plan, folder, value->origin, err) < 0)
        return -1;
    return hide_usual_credentials(host, plan, folder, err);
}

/* If the folder is ~/.local/bin, mounts its known tools. Returns 1 if it has any, or 0, or -1. */
static int add_local_bin(const ch_host *host, ch_plan *plan, const char *folder, ch_error *err)
{
    CH_CLEANUP(local_bin_free) local_bin found = {0};
    if (!ch_has_suffix(folder, "/.local/bin") || readable_mount(host, plan, folder) ||
        is_denied(host, plan, folder))
        return 0;
    local_bin_list(host, folder, &found);
    CH_EACH_STRING (path, ch_strvec_list(&found.shown)) {
        if (holds_too_much(host, path) || is_denied(host, plan, path))
            continue;
        /* pipx records the arguments that it gave pip, which may hold an index's password. */
        if (mount_read_only(host, plan, path, NULL, err) < 0 ||
            hide_matches(host, plan, path, "*/pipx_metadata.json", err) < 0)
            return -1;
    }
    for (size_t i = 0; i < found.symlinks.count; i += 2)
        if (CH_ADD(host, plan, err, ch_symlink, .path = found.symlinks.items[i],
                   .target = found.symlinks.items[i + 1]) < 0)
            return -1;
    return found.shown.count > 0;
}

/* The folders on the PATH, resolved, each once. */
static void list_path(ch_strvec *folders)
{
    CH_AUTO_STRVEC ch_strvec written = {0};
    const char *path = ch_getenv("PATH");
    ch_strvec_split(&written, path ? path : "", ":");
    CH_EACH_STRING (entry, ch_strvec_list(&written)) {
        CH_AUTO char *folder = realpath(entry, NULL);
        if (folder && !strchr(folder, ':') && !ch_list_has(ch_strvec_list(folders), folder))
            ch_strvec_push(folders, folder);
    }
}

int installed_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    list_path(&folders);
    /* Backwards, so that of two that set one variable the first on the PATH wins. */
    for (size_t i = folders.count; i-- > 0;)
        if (add_toolchain(host, plan, folders.items[i], err) < 0)
            return -1;
    CH_EACH_VALUE (value, host, "toolchain.folder")
        if (add_named_folder(host, plan, value, err) < 0)
            return -1;

    /* The runtime has put its own folders on the PATH; these go first, in the host's order. */
    CH_AUTO_STRVEC ch_strvec shown = {0};
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        const ch_mount *mount = readable_mount(host, plan, folder);
        int has_tools = add_local_bin(host, plan, folder, err);
        if (has_tools < 0)
            return -1;
        if (has_tools || (mount && ch_equal(mount->entry.role, ROLE_TOOLCHAIN)))
            ch_strvec_push(&shown, folder);
    }
    if (!shown.count)
        return 0;
    CH_AUTO char *path = ch_list_join(ch_strvec_list(&shown), ":");
    return CH_ADD(host, plan, err, ch_variable, .name = "PATH", .value = path,
                  .join = CH_JOIN_PREPEND_PATH);
}
