#include "util/engine_sockets.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static const char *const of_the_system[] = {
    "/var/run/docker.sock", "/run/docker.sock", "/run/docker",   "/run/podman", "/run/containerd",
    "/run/k3s/containerd",  "/run/crio",        "/run/buildkit", NULL,
};

static const char *const in_home[] = {
    ".orbstack/run",
    ".colima",
    ".config/colima",
    ".lima",
    ".rd/docker.sock",
    ".docker/run",
    ".docker/desktop",
    ".local/share/containers/podman/machine",
    NULL,
};

static const char *const in_runtime_folder[] = {
    "docker.sock", "podman", "containerd-rootless", "buildkit", NULL,
};

static void add_below(const char *folder, const char *const *names, bool even_if_missing,
                      ch_strvec *paths)
{
    CH_EACH_STRING (name, folder && folder[0] == '/' ? names : NULL) {
        CH_AUTO char *path = ch_path_join(folder, name);
        if (even_if_missing || ch_exists(path))
            ch_strvec_adopt(paths, ch_path_resolve(path));
    }
}

void ch_list_engine_sockets(const char *home, ch_strvec *paths)
{
    CH_AUTO char *usual_runtime_folder = ch_format("/run/user/%lu", (unsigned long)getuid());
    CH_EACH_STRING (path, of_the_system)
        ch_strvec_adopt(paths, ch_path_resolve(path));
    add_below(home, in_home, false, paths);
    add_below(usual_runtime_folder, in_runtime_folder, true, paths);
    add_below(ch_getenv("XDG_RUNTIME_DIR"), in_runtime_folder, true, paths);
    CH_EACH_STRING (name, CH_LIST("DOCKER_HOST", "CONTAINER_HOST", "BUILDKIT_HOST")) {
        const char *endpoint = ch_getenv(name);
        add_below(endpoint ? ch_skip_prefix(endpoint, "unix://") : NULL, CH_LIST(""), true, paths);
    }
}
