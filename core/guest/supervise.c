/* The sandbox's first process: takes orders, passes on signals, reaps, and stops everything. */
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
    GRACE_MS = 2000, /* for the command once the launcher is gone, and for the relay to drain */
    CHILDREN_LIMIT = 1 << 20,
    RUNNING = -1,
};

struct guest {
    int link;
    int signals;
    pid_t command;    /* 0 until it is started */
    int64_t deadline; /* 0 until the link is closed */
    int exit_code;
};

static void pass_signal(struct guest *guest, int number)
{
    bool from_terminals = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
                          number == SIGWINCH || number == SIGCONT;
    if (guest->command > 0)
        (void)kill(from_terminals ? -guest->command : guest->command, number);
    else if (number != SIGWINCH && number != SIGCONT)
        guest->exit_code = 128 + number;
}

static void reap(struct guest *guest)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid != guest->command)
            continue;
        if (!WIFSTOPPED(status)) {
            guest->exit_code = ch_exit_code(status);
            continue;
        }
        /* No shell in here could bring it back after Ctrl-Z. */
        guest_give_terminal(pid);
        (void)kill(-pid, SIGCONT);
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

static void obey(struct guest *guest, const struct wire_header *order, const ch_strbuf *bytes)
{
    if (order->type == WIRE_LISTEN || order->type == WIRE_DIAL) {
        CH_AUTO_FD int fd = guest_open_socket(order, bytes);
        answer(guest, order, fd >= 0, fd);
    } else if (order->type == WIRE_OUTBOUND) {
        answer(guest, order, guest_outbound_start(order->number, bytes) == 0, -1);
    } else if (order->type == WIRE_LOOK) {
        answer(guest, order, all_exist(bytes), -1);
    } else if (order->type == WIRE_SIGNAL) {
        pass_signal(guest, wire_to_signal(order->number));
    } else if (order->type == WIRE_RUN && guest->command == 0) {
        guest->command = guest_start_command(bytes);
        if (guest->command < 0)
            guest->exit_code = guest_fail("cannot start a process in the sandbox");
    }
}

static void take_order(struct guest *guest)
{
    struct wire_header order;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO_FD int unused = -1;
    if (wire_receive(guest->link, WIRE_ORDER_LIMIT, &order, &bytes, &unused) > 0) {
        obey(guest, &order, &bytes);
        return;
    }
    ch_close(&guest->link);
    guest->deadline = ch_now_ms() + GRACE_MS;
    if (guest->command > 0)
        (void)kill(-guest->command, SIGHUP);
    else
        guest->exit_code = 0;
}

static void take_turn(struct guest *guest)
{
    struct pollfd waits[] = {{.fd = guest->signals, .events = POLLIN},
                             {.fd = guest->link, .events = POLLIN}};
    int64_t left = guest->deadline - ch_now_ms();
    if (guest->deadline && left <= 0) {
        guest->exit_code = 128 + SIGKILL;
        return;
    }
    (void)poll(waits, CH_COUNT(waits), guest->deadline ? (int)left : -1);
    if (waits[0].revents)
        take_signal(guest);
    else if (waits[1].revents)
        take_order(guest);
}

/* Gives whether there were any. We are a subreaper, so their orphans become our children. */
static bool kill_children(void)
{
    ch_error err;
    CH_AUTO_STRBUF ch_strbuf list = {0};
    CH_AUTO_STRVEC ch_strvec children = {0};
    if (ch_read_file("/proc/thread-self/children", CHILDREN_LIMIT, &list, &err) > 0)
        ch_strvec_split(&children, list.data, " ");
    CH_EACH_STRING (child, ch_strvec_list(&children))
        (void)kill((pid_t)strtol(child, NULL, 10), SIGKILL);
    for (size_t i = 0; i < children.count; i++)
        (void)wait(NULL);
    return children.count > 0;
}

/* The relay dies with us, so let it first pass on what the command last wrote to a gate. */
static void drain_relay(int link)
{
    if (shutdown(link, SHUT_WR) == 0)
        (void)poll(&(struct pollfd){.fd = link, .events = POLLRDHUP}, 1, GRACE_MS);
}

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

int guest_supervise(int link, bool relayed)
{
    struct guest guest = {.link = link, .signals = catch_signals(), .exit_code = RUNNING};
    struct wire_header hello = {.type = WIRE_HELLO, .number = WIRE_MAGIC};
    if (guest.signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        wire_send(link, &hello, NULL, -1) < 0)
        return guest_fail("cannot set up the sandbox's first process");
    while (guest.exit_code == RUNNING)
        take_turn(&guest);
    if (guest.command > 0)
        (void)kill(-guest.command, SIGKILL);
    while (kill_children())
        continue;
    guest_outbound_drain();
    if (relayed)
        drain_relay(guest.link);
    return guest.exit_code;
}
