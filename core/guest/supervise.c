/* The sandbox's first process: takes orders, starts commands, reaps, and stops everything. */
#include "guest.h"

#include "outbound/start.h"
#include "util/file.h"
#include "util/spawn.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    CHILDREN_LIMIT = 1 << 20,
    RUNNING = -1,
};

struct guest {
    int link;
    int signals;
    int sockets[WIRE_SOCKET_COUNT];    /* for the next command */
    pid_t leaders[WIRE_COMMAND_LIMIT]; /* one child for each command; see leader.c */
    size_t leader_count;
    pid_t main_leader; /* the leader of the command whose end stops the sandbox, or 0 */
    int64_t deadline;  /* 0 until the link is closed */
    int exit_code;
};

static int catch_signals(void)
{
    static const int caught[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                 SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    sigemptyset(&set);
    for (size_t i = 0; i < CH_COUNT(caught); i++)
        sigaddset(&set, caught[i]);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void pass_signal(struct guest *guest, int number)
{
    if (guest->main_leader > 0)
        (void)kill(guest->main_leader, number);
    else if (number != SIGWINCH)
        guest->exit_code = 128 + number;
}

static void forget_leader(struct guest *guest, pid_t pid)
{
    for (size_t i = guest->leader_count; i-- > 0;)
        if (guest->leaders[i] == pid)
            guest->leaders[i] = guest->leaders[--guest->leader_count];
}

static void reap(struct guest *guest)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        forget_leader(guest, pid);
        if (pid == guest->main_leader)
            guest->exit_code = ch_exit_code(status);
    }
}

static void take_signal(struct guest *guest)
{
    struct signalfd_siginfo signal;
    if (read(guest->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGCHLD)
        reap(guest);
    else
        pass_signal(guest, (int)signal.ssi_signo);
}

static void answer(const struct guest *guest, const struct wire_header *order, bool done, int fd)
{
    struct wire_header header = {WIRE_ANSWER, order->id, done ? 0 : wire_from_errno(errno)};
    (void)wire_send(guest->link, &header, NULL, fd); /* a closed link shows at the next read */
}

static bool all_exist(const ch_strbuf *paths)
{
    EACH (path, paths)
        if (!ch_exists(path) && (errno == ENOENT || errno == ENOTDIR))
            return false;
    return true;
}

/* The process is a subreaper, so these include the orphans of its children. */
static void list_children(ch_strvec *children)
{
    ch_error err;
    CH_AUTO_STRBUF ch_strbuf list = {0};
    if (ch_read_file("/proc/thread-self/children", CHILDREN_LIMIT, &list, &err) > 0)
        ch_strvec_split(children, list.data, " ");
}

/* A leader that has reported its command's end may not have exited yet, and does not count. */
static bool is_idle(struct guest *guest)
{
    CH_AUTO_STRVEC ch_strvec children = {0};
    reap(guest);
    list_children(&children);
    errno = EIO; /* what answer() reports if the sandbox is not idle */
    return children.count <= guest->leader_count;
}

/* A leader is forked without exec, so close-on-exec does not apply. Unless it closes these, it
 * holds the link and every connection open. */
static void close_guests_descriptors(const struct guest *guest)
{
    ch_error ignored;
    CH_AUTO_STRVEC ch_strvec numbers = {0};
    (void)close(guest->link);
    (void)ch_list_folder("/proc/self/fd", &numbers, &ignored);
    CH_EACH_STRING (number, ch_strvec_list(&numbers)) {
        int fd = (int)strtol(number, NULL, 10);
        bool needed = fd <= STDERR_FILENO;
        for (size_t i = 0; i < WIRE_SOCKET_COUNT; i++)
            needed = needed || fd == guest->sockets[i];
        if (!needed)
            (void)close(fd);
    }
}

/* If no leader can be started, the host sees the control socket close with no exit code. */
static void start_leader(struct guest *guest, const struct wire_header *order,
                         const ch_strbuf *fields)
{
    errno = EAGAIN;
    pid_t pid = guest->leader_count < WIRE_COMMAND_LIMIT ? fork() : -1;
    if (pid == 0) {
        close_guests_descriptors(guest);
        /* Under gVisor, an inherited signalfd would give the guest's signals and not its own. */
        int signals = catch_signals();
        _exit(signals < 0 ? guest_fail("cannot watch signals in the sandbox")
                          : guest_run_leader(order, fields, guest->sockets, signals));
    }
    int code = pid < 0 ? guest_fail("cannot start a process in the sandbox") : RUNNING;
    if (pid > 0)
        guest->leaders[guest->leader_count++] = pid;
    if (order->number & WIRE_RUN_MAIN) {
        guest->main_leader = pid;
        guest->exit_code = code;
    }
    for (size_t i = 0; i < WIRE_SOCKET_COUNT; i++)
        ch_close(&guest->sockets[i]);
}

static void obey(struct guest *guest, const struct wire_header *order, const ch_strbuf *bytes,
                 int *passed)
{
    if (order->type == WIRE_LISTEN || order->type == WIRE_DIAL) {
        CH_AUTO_FD int fd = guest_open_socket(order, bytes);
        answer(guest, order, fd >= 0, fd);
    } else if (order->type == WIRE_OUTBOUND) {
        answer(guest, order, guest_outbound_start(order->number, bytes) == 0, -1);
    } else if (order->type == WIRE_LOOK) {
        answer(guest, order, all_exist(bytes), -1);
    } else if (order->type == WIRE_IS_IDLE) {
        answer(guest, order, is_idle(guest), -1);
    } else if (order->type == WIRE_STREAM && order->number < WIRE_SOCKET_COUNT) {
        ch_close(&guest->sockets[order->number]);
        guest->sockets[order->number] = ch_take_fd(passed);
    } else if (order->type == WIRE_RUN) {
        start_leader(guest, order, bytes);
    }
}

static void take_order(struct guest *guest)
{
    struct wire_header order;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO_FD int passed = -1;
    if (wire_receive(guest->link, WIRE_ORDER_LIMIT, &order, &bytes, &passed) > 0) {
        obey(guest, &order, &bytes, &passed);
        return;
    }
    ch_close(&guest->link);
    guest->deadline = ch_now_ms() + GUEST_GRACE_MS;
    for (size_t i = 0; i < guest->leader_count; i++)
        (void)kill(guest->leaders[i], SIGHUP);
}

static void poll_once(struct guest *guest)
{
    struct pollfd waits[] = {{.fd = guest->signals, .events = POLLIN},
                             {.fd = guest->link, .events = POLLIN}};
    int64_t left = guest->deadline - ch_now_ms();
    if (guest->deadline && (left <= 0 || guest->leader_count == 0)) {
        guest->exit_code = guest->leader_count ? 128 + SIGKILL : 0;
        return;
    }
    (void)poll(waits, CH_COUNT(waits), guest->deadline ? (int)left : -1);
    if (waits[0].revents)
        take_signal(guest);
    /* A command can send signals without end, and a closed link must still be noticed. */
    if (waits[1].revents && guest->exit_code == RUNNING)
        take_order(guest);
}

void guest_kill_descendants(void)
{
    for (;;) {
        CH_AUTO_STRVEC ch_strvec children = {0};
        list_children(&children);
        if (children.count == 0)
            return;
        CH_EACH_STRING (child, ch_strvec_list(&children))
            (void)kill((pid_t)strtol(child, NULL, 10), SIGKILL);
        for (size_t i = 0; i < children.count; i++)
            (void)wait(NULL);
    }
}

/* The relay dies with us, so let it first pass on what the command last wrote to a gate. */
static void drain_relay(int link)
{
    if (shutdown(link, SHUT_WR) < 0)
        return;
    /* This reads up to the end, because gVisor does not wake a poll for POLLRDHUP alone. */
    char unread[256];
    int64_t deadline = ch_now_ms() + GUEST_GRACE_MS;
    for (int64_t left; (left = deadline - ch_now_ms()) > 0;)
        if (poll(&(struct pollfd){.fd = link, .events = POLLIN}, 1, (int)left) <= 0 ||
            read(link, unread, sizeof unread) <= 0)
            return;
}

int guest_supervise(int link, bool relayed)
{
    struct guest guest = {.link = link,
                          .signals = catch_signals(),
                          .sockets = {-1, -1, -1, -1},
                          .exit_code = RUNNING};
    struct wire_header hello = {.type = WIRE_HELLO, .number = WIRE_MAGIC};
    if (guest.signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        wire_send(link, &hello, NULL, -1) < 0)
        return guest_fail("cannot set up the sandbox's first process");
    while (guest.exit_code == RUNNING)
        poll_once(&guest);
    guest_kill_descendants();
    guest_outbound_drain();
    if (relayed)
        drain_relay(guest.link);
    return guest.exit_code;
}
