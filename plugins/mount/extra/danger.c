/* Asks the user, on every run, before mounting a path that would defeat the sandbox, such as the
 * whole home, ~/.ssh or an engine's socket. */
#include "common/tree/mounts.h"
#include "mount/extra/extra.h"
#include "util/engine_sockets.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static const char *const system_folders[] = {"/",     "/etc", "/root", "/dev",
                                             "/proc", "/run", "/sys",  NULL};

static const char *const credentials[] = {
    "~/.ssh",
    "~/.gnupg",
    "~/.aws",
    "~/.azure",
    "~/.kube",
    "~/.docker",
    "~/.config/gh",
    "~/.config/gcloud",
    "~/.netrc",
    "~/.git-credentials",
    "~/.password-store",
    "~/.local/share/keyrings",
    "~/Library/Keychains",
    NULL,
};

/* Variables that name dangerous paths. `rest` is a path below the value, and `what` is the
 * description that the user sees. */
static const struct {
    const char *name, *rest, *what;
} variables[] = {
    {"XDG_CONFIG_HOME", "gh", "credentials"}, {"GH_CONFIG_DIR", "", "credentials"},
    {"DOCKER_CONFIG", "", "credentials"},     {"GNUPGHOME", "", "credentials"},
    {"SSH_AUTH_SOCK", "", "your SSH agent"},
};

typedef struct danger_list {
    ch_strvec paths;        /* resolved */
    ch_strvec descriptions; /* what each path holds, for the message */
} danger_list;

static void free_dangers(danger_list *dangers)
{
    ch_strvec_free(&dangers->paths);
    ch_strvec_free(&dangers->descriptions);
}

/* A path that does not exist is skipped unless `even_if_missing` is true. That is for
 * copilot_here's own folders, which a sandbox could create and fill. */
static void add_dangers(const ch_host *host, danger_list *dangers, const char *const *paths,
                        const char *what, bool even_if_missing)
{
    CH_EACH_STRING (path, paths) {
        CH_AUTO char *whole = ch_path_expand(path, host->paths->home, "/");
        if (!even_if_missing && !ch_exists(whole))
            continue;
        ch_strvec_adopt(&dangers->paths, ch_path_resolve(whole));
        ch_strvec_push(&dangers->descriptions, what);
    }
}

static void list_dangers(const ch_host *host, danger_list *dangers)
{
    const ch_paths *own = host->paths;
    add_dangers(host, dangers, credentials, "credentials", false);
    CH_AUTO_STRVEC ch_strvec sockets = {0};
    ch_list_engine_sockets(own->home, &sockets);
    add_dangers(host, dangers, ch_strvec_list(&sockets), "a container engine's socket", false);
    for (size_t i = 0; i < CH_COUNT(variables); i++) {
        const char *folder = ch_getenv(variables[i].name);
        CH_AUTO char *path = folder ? ch_path_join(folder, variables[i].rest) : NULL;
        add_dangers(host, dangers, CH_LIST(path), variables[i].what, false);
    }
    add_dangers(host, dangers, CH_LIST(own->global, own->system), "copilot_here's settings", true);
    add_dangers(host, dangers, CH_LIST(own->state), "copilot_here's approvals", true);
    add_dangers(host, dangers, CH_LIST(own->cache), "copilot_here's store", true);
    add_dangers(host, dangers, CH_LIST(own->runs), "the files of other sandboxes", true);
    add_dangers(host, dangers, own->plugins, "copilot_here's plugins", true);
}

/* Whether `place` is ~/.ssh and `path` is a file in it that is not secret. This goes by the name,
 * so it must be a regular file: a folder of that name could hold anything. */
static bool is_public_ssh_file(const ch_host *host, const char *path, const char *place)
{
    CH_AUTO char *written = ch_path_join(host->paths->home, ".ssh");
    CH_AUTO char *folder = ch_path_resolve(written);
    struct stat status;
    const char *name = ch_path_name(path);
    return ch_equal(place, folder) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (ch_has_suffix(name, ".pub") || ch_skip_prefix(name, "known_hosts") ||
            ch_equal(name, "allowed_signers"));
}

/* What makes the resolved path dangerous, or NULL. */
static const char *danger_of(const ch_host *host, const danger_list *dangers, const char *path,
                             bool read_only)
{
    CH_EACH_STRING (folder, system_folders) {
        CH_AUTO char *resolved = ch_path_resolve(folder);
        if (ch_equal(path, resolved) && !ch_equal(path, host->paths->home))
            return "a folder of the system";
    }
    if (ch_path_below(host->paths->home, path))
        return "your whole home";
    for (size_t i = 0; i < dangers->paths.count; i++) {
        const char *place = dangers->paths.items[i];
        if (ch_path_below(place, path) ||
            (ch_path_below(path, place) && !(read_only && is_public_ssh_file(host, path, place))))
            return host->keep(host, "%s, at %s", dangers->descriptions.items[i], place);
    }
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? "the socket of a service" : NULL;
}

int danger_confirm(const ch_host *host, const char *path, const char *what, ch_error *err)
{
    if (host->request->dry_run) {
        host->say(host, CH_LEVEL_WARNING, "mounting %s would need confirmation: it exposes %s",
                  path, what);
        return 0;
    }
    if (host->confirm(host, "Mounting %s exposes %s. Go on?", path, what))
        return 0;
    return ch_fail(err, "%s is not mounted without confirmation, since it exposes %s; %s", path,
                   what,
                   ch_equal(path, host->paths->current)
                       ? "start in a project's folder, or confirm on a terminal"
                       : "mount a narrower path, or confirm on a terminal");
}

int danger_check_plan(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_CLEANUP(free_dangers) danger_list dangers = {0};
    list_dangers(host, &dangers);
    CH_EACH (ch_mount, mount, host, plan) {
        if (!tree_is_asked_for(mount) || !tree_is_live(mount))
            continue;
        const char *what =
            danger_of(host, &dangers, mount->source, mount->access != CH_ACCESS_READ_WRITE);
        if (what && danger_confirm(host, mount->source, what, err) < 0)
            return -1;
    }
    return 0;
}
