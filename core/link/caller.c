/* A child process that connects to the gates' sockets on behalf of stream-relay. See caller.h. */
#include "caller.h"

#include "util/socket.h"

#include <sys/un.h>
#ifdef __linux__
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#endif

static int channel = -1;

static int connect_to_gate(uint32_t gate)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%u", gate);
    CH_AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || ch_set_blocking(fd, false) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return ch_take_fd(&fd);
}

static void serve(int relay)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        close(stream);
    for (uint32_t gate; recv(relay, &gate, sizeof gate, MSG_WAITALL) == sizeof gate;) {
        CH_AUTO_FD int fd = connect_to_gate(gate);
        if (ch_send_with_fd(relay, "", 1, fd) < 0 && ch_send_with_fd(relay, "", 1, -1) < 0)
            return;
    }
}

static bool forbid_new_sockets(void)
{
#ifdef __linux__
    /* Test for seccomp support: a kernel that has it fails with EFAULT on a NULL filter. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno != EFAULT)
        return true;
    static const int calls[] = {SCMP_SYS(socket), SCMP_SYS(socketpair), SCMP_SYS(connect)};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool done = filter != NULL;
    for (size_t i = 0; done && i < CH_COUNT(calls); i++)
        done = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), calls[i], 0) == 0;
    done = done && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return done;
#else
    return true;
#endif
}

int caller_start(ch_error *err)
{
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    channel = ends[0];
    CH_AUTO_FD int theirs = ends[1];
    pid_t child = fork();
    if (child < 0)
        return ch_fail_errno(err, "cannot start a process");
    if (child == 0) {
        ch_close(&channel);
        serve(theirs);
        _exit(0);
    }
    return forbid_new_sockets() ? 0 : ch_fail(err, "cannot apply the seccomp filter");
}

int caller_call(uint32_t gate)
{
    int fd = -1;
    if (send(channel, &gate, sizeof gate, MSG_NOSIGNAL) == sizeof gate)
        (void)ch_receive_with_fd(channel, &(char){0}, 1, &fd);
    return fd;
}
