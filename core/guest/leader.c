/*
 * The leader of one command: a child of the guest that leads the command's session, as a login
 * shell would. It relays the streams, passes on signals, and reports when the command stops or
 * ends.
 */
#include "guest.h"
#include "streams.h"

#include "util/spawn.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
    RUNNING = -1
};

struct leader {
    int control; /* -1 if the host gave none, or has closed it */
    int signals;
    pid_t command;
    bool suspended;   /* the host ordered the stop, so it is not reported back */
    bool ending;      /* the host has ordered the command and all its descendants to end */
    int64_t deadline; /* when `next_signal` is sent, or 0 */
    int next_signal;  /* what the command gets at the deadline */
    int exit_code;
    struct streams streams;
};

static void report(const struct leader *leader, enum wire_type type, int number)
{
    struct wire_header header = {.type = type, .number = (uint32_t)number};
    if (leader->control >= 0)
        (void)wire_send(leader->control, &header, NULL, -1);
}

/* Signals that a terminal would send, such as SIGINT, go to the command's whole process group.
 * SIGTERM, SIGUSR1 and SIGUSR2 go to the command alone. */
static void pass_signal(struct leader *leader, int number)
{
    bool to_group = number != SIGTERM && number != SIGUSR1 && number != SIGUSR2;
    if (number == SIGSTOP || number == SIGCONT)
        leader->suspended = number == SIGSTOP;
    (void)kill(to_group ? -leader->command : leader->command, number);
}

static void signal_later(struct leader *leader, int number, int milliseconds)
{
    leader->next_signal = number;
    leader->deadline = ch_now_ms() + milliseconds;
}

static void hang_up(struct leader *leader, int milliseconds)
{
    pass_signal(leader, SIGHUP);
    pass_signal(leader, SIGCONT);
    signal_later(leader, SIGKILL, milliseconds);
}

/* An interactive shell ignores SIGTERM, so on a terminal a hang-up follows. */
static void terminate(struct leader *leader)
{
    if (leader->ending)
        return;
    leader->ending = true;
    (void)kill(-leader->command, SIGTERM);
    pass_signal(leader, SIGCONT);
    if (leader->streams.terminal >= 0)
        signal_later(leader, SIGHUP, GUEST_GRACE_MS);
    else
        signal_later(leader, SIGKILL, WIRE_GRACE_MS);
}

static void send_next_signal(struct leader *leader)
{
    leader->deadline = 0;
    if (leader->next_signal == SIGHUP)
        hang_up(leader, WIRE_GRACE_MS - GUEST_GRACE_MS);
    else
        pass_signal(leader, SIGKILL);
}

static void take_order(struct leader *leader)
{
    struct wire_header order;
    CH_AUTO_FD int unused = -1;
    if (wire_receive(leader->control, 0, &order, NULL, &unused) <= 0) {
        ch_close(&leader->control);
        hang_up(leader, GUEST_GRACE_MS);
    } else if (order.type == WIRE_SIGNAL) {
        pass_signal(leader, wire_to_signal(order.number));
    } else if (order.type == WIRE_RESIZE) {
        streams_resize(&leader->streams, order.number);
    } else if (order.type == WIRE_TERMINATE) {
        terminate(leader);
    }
}

/* The command has stopped, as after Ctrl-Z. If it has a terminal, the host is told, so that the
 * user can resume it with `fg`. Otherwise nobody could resume it, so it is continued at once. */
static void handle_stop(struct leader *leader)
{
    if (leader->suspended)
        return;
    if (leader->streams.terminal >= 0 && leader->control >= 0 && !leader->ending) {
        report(leader, WIRE_STOPPED, 0);
        return;
    }
    guest_give_terminal(leader->command);
    pass_signal(leader, SIGCONT);
}

static void take_signal(struct leader *leader)
{
    struct signalfd_siginfo signal;
    if (read(leader->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo != SIGCHLD) {
        pass_signal(leader, (int)signal.ssi_signo);
        return;
    }
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid == leader->command && WIFSTOPPED(status))
            handle_stop(leader);
        else if (pid == leader->command)
            leader->exit_code = ch_exit_code(status);
    }
}

static void poll_once(struct leader *leader)
{
    struct pollfd waits[STREAM_COUNT + 2] = {
        [STREAM_COUNT] = {.fd = leader->signals, .events = POLLIN},
        [STREAM_COUNT + 1] = {.fd = leader->control, .events = POLLIN}};
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        waits[stream] = pump_wait(&leader->streams.pumps[stream]);
    int64_t left = leader->deadline - ch_now_ms();
    if (leader->deadline && left <= 0) {
        send_next_signal(leader);
        return;
    }
    (void)poll(waits, CH_COUNT(waits), leader->deadline ? (int)left : -1);
    if (waits[STREAM_COUNT + 1].revents)
        take_order(leader);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (waits[stream].revents)
            streams_step(&leader->streams, stream);
    if (waits[STREAM_COUNT].revents)
        take_signal(leader);
}

/* Starts a new session, with the command's terminal as its controlling terminal. If the runtime
 * made the terminal and it already controls the guest's session, we stay in that session. */
static void start_session(const struct streams *streams)
{
    int terminal = streams->terminal >= 0 ? streams->commands_ends[STDIN_FILENO] : STDIN_FILENO;
    if (tcgetpgrp(terminal) >= 0 && streams->terminal < 0)
        return;
    (void)setsid();
    if (isatty(terminal))
        (void)ioctl(terminal, TIOCSCTTY, 0);
}

/* Closes our copies of the command's ends of the pipes. Its end of the terminal stays open here, so
 * that the terminal does not hang up if the command closes it and opens it again. */
static void close_pipe_ends(struct streams *streams)
{
    int *ends = streams->commands_ends;
    if (ends[STDERR_FILENO] == ends[STDOUT_FILENO])
        ends[STDERR_FILENO] = -1;
    for (int stream = streams->terminal >= 0 ? STDERR_FILENO : 0; stream < STREAM_COUNT; stream++)
        ch_close(&ends[stream]);
}

static int start(struct leader *leader, const struct wire_header *order, const ch_strbuf *fields,
                 const int sockets[WIRE_SOCKET_COUNT])
{
    if (streams_open(&leader->streams, sockets, order->number & WIRE_RUN_TERMINAL) < 0)
        return guest_fail("cannot make a terminal or pipes in the sandbox");
    streams_resize(&leader->streams, order->id);
    start_session(&leader->streams);
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    leader->command = fork();
    if (leader->command == 0)
        _exit(streams_install(&leader->streams) < 0 ? GUEST_FAILED : guest_exec_command(fields));
    if (leader->command < 0)
        return guest_fail("cannot start a process in the sandbox");
    /* The child does this too, but a signal may come before it has. */
    (void)setpgid(leader->command, leader->command);
    close_pipe_ends(&leader->streams);
    return RUNNING;
}

int guest_run_leader(const struct wire_header *order, const ch_strbuf *fields,
                     const int sockets[WIRE_SOCKET_COUNT], int signals)
{
    static struct leader leader;
    leader.control = sockets[WIRE_CONTROL];
    leader.signals = signals;
    leader.exit_code = start(&leader, order, fields, sockets);
    while (leader.exit_code == RUNNING)
        poll_once(&leader);
    if (leader.ending || (order->number & WIRE_RUN_MAIN))
        guest_kill_descendants();
    streams_drain(&leader.streams, leader.control);
    report(&leader, WIRE_EXITED, leader.exit_code);
    return leader.exit_code;
}
