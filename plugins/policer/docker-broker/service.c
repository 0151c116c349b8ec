#include "plugin.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    START_MS = 60000,
    PAUSE_MS = 5,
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
