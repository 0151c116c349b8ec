/*
 * sandbox-supervisor UPLINK|none low-ports|high-ports MOUNTS|none PROGRAM [ARG...]
 *
 * Runs a program that builds a sandbox, such as bwrap. It then makes the mounts that the file
 * MOUNTS lists, gives the sandbox a network and relays its streams. It exits with the program's
 * code, or ends the sandbox at once when its parent dies or sends SIGTERM. See supervisor.h.
 */
#include "supervisor.h"

#include "relay.h"
#include "uplink.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
    EXIT_LAUNCHER = 125
};

struct supervisor {
    pid_t parent, program, uplink;
    int signals, control;
    bool ended; /* the program has ended by itself */
    int code;
    struct relay relay;
};

/* Blocks these signals and reads them from a signalfd. The launcher forwards the user's signals to
 * the command itself, so they must not end this process. */
static int take_signals(struct supervisor *self, ch_error *err)
{
    static const int taken[] = {SIGCHLD, SIGTERM, SIGINT,  SIGHUP, SIGQUIT,
                                SIGPIPE, SIGTTIN, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < CH_COUNT(taken); i++)
        sigaddset(&signals, taken[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    self->parent = getppid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    self->signals = signalfd(-1, &signals, SFD_CLOEXEC);
    return self->signals < 0 ? ch_fail_errno(err, "cannot watch signals") : 0;
}

/* Waits for one signal, and gives whether the sandbox should go on. */
static bool handle_signal(struct supervisor *self)
{
    struct signalfd_siginfo info = {0};
    int status;
    if (read(self->signals, &info, sizeof info) < 0)
        return errno == EINTR;
    if (waitpid(self->program, &status, WNOHANG) > 0) {
        self->ended = true;
        self->code = ch_exit_code(status);
    }
    bool stopped_by_parent = info.ssi_signo == SIGTERM && (pid_t)info.ssi_pid == self->parent;
    return !self->ended && !stopped_by_parent && getppid() == self->parent;
}

static int start_program(struct supervisor *self, const char *const *argv, ch_error *err)
{
    int ends[2];
    if (ch_socket_pair(SOCK_SEQPACKET, ends, err) < 0)
        return -1;
    self->control = ends[0];
    CH_AUTO_FD int inside = ends[1];
    if (setsockopt(self->control, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
        return ch_fail_errno(err, "cannot set up a socket");
    const int more[] = {self->relay.inside[STDERR_FILENO],
                        FD_FIRST_OWN,
                        FD_FIRST_OWN + 1,
                        FD_FIRST_OWN + 2,
                        FD_LAST_OWN,
                        inside};
    _Static_assert(FD_ASIDE + CH_COUNT(more) == FD_CONTROL + 1, "see supervisor.h");
    ch_process process = {.argv = argv,
                          .in = CH_FD(self->relay.inside[STDIN_FILENO]),
                          .out = CH_FD(self->relay.inside[STDOUT_FILENO]),
                          .err = CH_FD(FD_ASIDE),
                          .more = more,
                          .more_count = CH_COUNT(more),
                          .own_session = true,
                          .tied = true};
    return ch_spawn(&process, &self->program, err);
}

/* Waits until the program has built the sandbox, and learns its first process from the kernel. */
static bool await_sandbox(struct supervisor *self, pid_t *first)
{
    struct pollfd events[] = {{self->control, POLLIN}, {self->signals, POLLIN}};
    while (!events[0].revents)
        if (poll(events, CH_COUNT(events), -1) > 0 && events[1].revents && !handle_signal(self))
            return false;
    char byte;
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct ucred))];
    } extra;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &extra,
                             .msg_controllen = sizeof extra};
    if (recvmsg(self->control, &message, 0) != 1 || !CMSG_FIRSTHDR(&message))
        return false;
    struct ucred sender;
    memcpy(&sender, CMSG_DATA(&extra.header), sizeof sender);
    *first = sender.pid;
    return true;
}

static int make_mounts(const char *own_path, pid_t sandbox, const char *list, ch_error *err)
{
    CH_AUTO char *libexec = ch_path_parent(own_path);
    CH_AUTO char *program = ch_path_join(libexec, "remount");
    CH_AUTO char *namespace = ch_format("/proc/%d/ns/mnt", sandbox);
    ch_process process = {.argv = CH_LIST(program, namespace, list), .tied = true};
    return ch_run(&process, 0, NULL, err) == 0 ? 0 : -1;
}

/* `argv` is main()'s: [1] is the uplink, [2] the ports, [3] the mounts and [4] the program. */
static int start(struct supervisor *self, const char *const *argv, ch_error *err)
{
    pid_t first;
    if (take_signals(self, err) < 0 || relay_open(&self->relay, err) < 0 ||
        start_program(self, argv + 4, err) < 0)
        return -1;
    if (!await_sandbox(self, &first))
        return ch_fail(err, "%s", ""); /* the program has said why */
    if (!ch_equal(argv[3], "none") && make_mounts(argv[0], first, argv[3], err) < 0)
        return -1;
    if (ch_equal(argv[2], "low-ports"))
        uplink_allow_low_ports(first);
    if (!ch_equal(argv[1], "none") &&
        uplink_start(argv[1], first, FD_ASIDE, &self->uplink, err) < 0)
        return -1;
    if (relay_start(&self->relay, err) < 0)
        return -1;
    return write(self->control, "", 1) == 1
               ? 0
               : ch_fail_errno(err, "the sandbox ended while it was starting");
}

/* Kills the child's whole process group, since a program that fails early may leave a child of its
 * own that waits for it. */
static void end_child(pid_t pid)
{
    if (pid > 0 && kill(-pid, SIGKILL) == 0)
        ch_wait(pid);
}

int main(int argc, char **argv)
{
    /* The relay's threads use it until the process is gone. */
    static struct supervisor self = {.code = EXIT_LAUNCHER};
    if (argc < 5)
        return EXIT_LAUNCHER;
    for (int fd = FD_ASIDE; fd < FD_CONTROL; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);

    ch_error err;
    bool running = start(&self, (const char *const *)argv, &err) == 0;
    if (!running)
        dprintf(FD_ASIDE, "%s\n", err.message);
    while (running)
        running = handle_signal(&self);

    /* Do not wait for the uplink: the kernel takes tens of milliseconds to remove its network
     * device. */
    if (self.uplink > 0)
        (void)kill(-self.uplink, SIGKILL);
    end_child(self.program);
    if (self.ended)
        relay_drain(&self.relay);
    return self.code;
}
