/* Finds or starts Podman's API service, which the broker needs since Podman has no daemon. */
#include "plugin.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    START_MS = 60000,
    PAUSE_MS = 5,
    ASK_SECONDS = 60,
};

int service_start(const char *const *cli, const char *folder, pid_t *pid, ch_error *err)
{
    CH_AUTO char *socket = ch_path_join(folder, SERVICE_SOCKET);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    (void)unlink(socket);
    ch_strvec_extend(&argv, cli);
    /* The folder's own path may be too long for a socket. */
    ch_strvec_push(&argv, "system", "service", "--time=0", "unix:///proc/self/cwd/" SERVICE_SOCKET);
    ch_process process = {
        .argv = ch_strvec_list(&argv), .folder = folder, .own_session = true, .tied = true};
    return ch_spawn(&process, pid, err);
}

static cJSON *ask_client(const char *const *cli, const char *const *words, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO_STRBUF ch_strbuf output = {0};
    ch_strvec_extend(&argv, cli);
    ch_strvec_extend(&argv, words);
    (void)ch_run(&(ch_process){.argv = ch_strvec_list(&argv)}, ASK_SECONDS, &output, err);
    return cJSON_Parse(ch_strbuf_text(&output));
}

/* Returns the host's socket for a Podman machine, or NULL. A machine has the SSH connections NAME
 * and NAME-root, and forwards one socket to the host. */
static const char *machine_endpoint(const ch_host *host, const char *const *cli,
                                    const char *connection, ch_error *err)
{
    CH_AUTO char *name = ch_copy(connection);
    if (ch_has_suffix(name, "-root"))
        *strrchr(name, '-') = '\0';
    CH_AUTO_JSON cJSON *machines = ask_client(cli, CH_LIST("machine", "inspect", "--", name), err);
    const cJSON *machine = json_first(machines),
                *ways = cJSON_GetObjectItem(machine, "ConnectionInfo");
    const char *path = json_string(cJSON_GetObjectItem(ways, "PodmanSocket"), "Path");
    /* That socket leads to either the rootful or the rootless engine, and is of no use if the
     * sandbox runs on the other. */
    bool as_root = !ch_equal(name, connection);
    if (!path || json_boolean(machine, "Rootful", as_root) != as_root)
        return NULL;
    return host->keep(host, "unix://%s", path);
}

int service_find(const ch_host *host, const char *const *cli, const char **endpoint, ch_error *err)
{
    const char *chosen = ch_getenv("CONTAINER_CONNECTION");
    CH_AUTO_JSON cJSON *connections =
        ask_client(cli, CH_LIST("system", "connection", "list", "--format=json"), err);
    JSON_EACH (connection, connections) {
        const char *name = json_string(connection, "Name"), *uri = json_string(connection, "URI");
        if (!name || !uri ||
            !(chosen ? ch_equal(name, chosen) : json_boolean(connection, "Default", false)))
            continue;
        *endpoint = ch_skip_prefix(uri, "unix://") ? host->keep(host, "%s", uri)
                                                   : machine_endpoint(host, cli, name, err);
    }
    if (*endpoint)
        return 0;
    return ch_fail(err, "the Docker broker needs the engine's socket on this machine, and Podman's "
                        "connection has none; name one with CONTAINER_HOST=unix:///PATH");
}

int service_await(const char *folder, pid_t *pid, ch_error *err)
{
    CH_AUTO char *socket = ch_path_join(folder, SERVICE_SOCKET);
    for (int64_t deadline = ch_now_ms() + START_MS; *pid && ch_now_ms() < deadline;) {
        CH_AUTO_FD int fd = ch_unix_connect(socket, err);
        if (fd >= 0)
            return 0;
        if (waitpid(*pid, NULL, WNOHANG) != 0)
            *pid = 0;
        (void)poll(NULL, 0, PAUSE_MS);
    }
    return ch_fail(err, "Podman's API service did not start; `podman system service` shows why");
}

void service_stop(pid_t *pid)
{
    if (*pid && kill(*pid, SIGTERM) == 0)
        (void)ch_wait(*pid);
    *pid = 0;
}
