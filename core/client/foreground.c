#include "foreground.h"

#include "guest/pump.h"
#include "monitor/loop.h"
#include "terminal.h"
#include "util/socket.h"

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

enum {
    STREAM_COUNT = 3,
    BACKGROUND_CHECK_MS = 200, /* a shell's `fg` sends no signal to a job that is running */
    STALL_LIMIT_MS = 1000,     /* for the last output, once the user has asked for the end */
};

struct foreground {
    int monitor; /* -1 once it has reported the end, or has gone */
    bool terminal;
    bool exited;      /* the monitor has reported an exit code */
    bool interrupted; /* we got a signal that asks for the end */
    int exit_code;
    struct escapes escapes;
    struct pump pumps[STREAM_COUNT];
};

static bool is_regular_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/* The user's streams are shared with other programs, so they stay blocking. */
static int open_stream(struct foreground *self, int stream, ch_error *err)
{
    int ours;
    CH_AUTO_FD int commands = -1;
    if (wire_socket_pair(&ours, &commands, err) < 0)
        return -1;
    struct pump *pump = &self->pumps[stream];
    pump->from = stream == STDIN_FILENO ? stream : ours;
    pump->to = stream == STDIN_FILENO ? ours : stream;
    pump->write_limit = stream == STDIN_FILENO || is_regular_file(stream) ? 0 : PIPE_BUF;
    struct wire_header header = {WIRE_STREAM, 0, (uint32_t)stream};
    (void)wire_send(self->monitor, &header, NULL, commands); /* a failure shows at the request */
    return 0;
}

static int open_streams(struct foreground *self, enum foreground_streams streams, ch_error *err)
{
    /* If the output and the errors go to one place, one socket keeps them in order. */
    int count = streams == FOREGROUND_NONE ? 0 : terminal_has_one_output() ? 2 : 3;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        self->pumps[stream].from = -1;
    for (int stream = 0; stream < count; stream++)
        if (open_stream(self, stream, err) < 0)
            return -1;
    return 0;
}

/* The command sees an end of input, or a broken pipe. */
static void close_stream(struct foreground *self, int stream)
{
    struct pump *pump = &self->pumps[stream];
    if (pump->from >= 0)
        ch_close(stream == STDIN_FILENO ? &pump->to : &pump->from);
    pump->from = -1;
    pump->start = pump->end;
}

static void step_stream(struct foreground *self, int stream)
{
    struct pump *pump = &self->pumps[stream];
    enum pump_event event = pump_step(pump);
    bool on_terminal = self->terminal && stream == STDOUT_FILENO;
    if (event == PUMP_READ && on_terminal)
        escapes_follow(&self->escapes, pump->bytes, pump->end);
    if (event == PUMP_ENDED || (event == PUMP_REFUSED && !on_terminal))
        close_stream(self, stream);
}

static void send_signal(const struct foreground *self, int number)
{
    protocol_tell(self->monitor, WIRE_SIGNAL, wire_from_signal(number));
}

/* A full-screen program restores the screen just before it suspends itself. Show that output before
 * the shell's prompt comes back. */
static void show_pending_output(struct foreground *self)
{
    struct pump *pump = &self->pumps[STDOUT_FILENO];
    for (int64_t deadline = ch_now_ms() + STALL_LIMIT_MS; ch_now_ms() < deadline;) {
        struct pollfd wait = pump_wait(pump);
        if (poll(&wait, 1, 20) <= 0)
            return;
        step_stream(self, STDOUT_FILENO);
    }
}

/* Returns after `fg` or `bg`, or at once if no shell with job control started us. */
static void suspend(struct foreground *self, bool whole_group)
{
    if (self->terminal) {
        show_pending_output(self);
        terminal_leave(&self->escapes.modes);
    }
    loop_suspend(whole_group);
    if (self->terminal) {
        terminal_enter(&self->escapes.modes);
        protocol_tell(self->monitor, WIRE_RESIZE, terminal_size());
    }
    send_signal(self, SIGCONT);
}

static void take_signals(struct foreground *self)
{
    int number = loop_take_signal();
    if (number) {
        self->interrupted = true;
        send_signal(self, number);
    }
    if (loop_take_terminal_signal(SIGWINCH))
        protocol_tell(self->monitor, WIRE_RESIZE, terminal_size());
    if (loop_take_terminal_signal(SIGTSTP)) {
        send_signal(self, SIGSTOP);
        suspend(self, false);
    }
}

static void read_from_monitor(struct foreground *self)
{
    struct wire_header header;
    CH_AUTO_FD int unused = -1;
    bool heard = wire_receive(self->monitor, 0, &header, NULL, &unused) > 0;
    if (heard && header.type == WIRE_STOPPED) {
        protocol_tell(self->monitor, PROTOCOL_SEEN, 0);
        /* Stop our whole process group, as Ctrl-Z would if the terminal were not raw. A script that
         * runs us then stops too. */
        suspend(self, true);
        return;
    }
    self->exited = heard;
    self->exit_code = heard ? (int)header.number : 0;
    self->monitor = -1;
    close_stream(self, STDIN_FILENO);
}

/* Gives false when all is done. */
static bool poll_once(struct foreground *self)
{
    struct pollfd waits[STREAM_COUNT + 1] = {
        [STREAM_COUNT] = {.fd = self->monitor, .events = POLLIN}};
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        waits[stream] = pump_wait(&self->pumps[stream]);
    bool ended = self->monitor < 0;
    if (ended && waits[STDOUT_FILENO].fd < 0 && waits[STDERR_FILENO].fd < 0)
        return false;
    bool background = waits[STDIN_FILENO].fd == STDIN_FILENO && terminal_is_in_background();
    if (background)
        waits[STDIN_FILENO].fd = -1;
    /* Exit codes from 124 up mean a time limit, a failure to run, or a signal. */
    bool ended_abnormally = ended && (self->interrupted || self->exit_code > 123 || !self->exited);
    /* After such an end the output may never close, so we wait only STALL_LIMIT_MS for more. But a
     * slow reader of our own output is waited for, unless the user has interrupted. */
    bool writing = waits[STDOUT_FILENO].events == POLLOUT || waits[STDERR_FILENO].events == POLLOUT;
    bool limited = ended_abnormally && (self->interrupted || !writing);
    int ready = loop_poll(waits, CH_COUNT(waits),
                          limited      ? STALL_LIMIT_MS
                          : background ? BACKGROUND_CHECK_MS
                                       : -1);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (waits[stream].revents)
            step_stream(self, stream);
    if (waits[STREAM_COUNT].revents)
        read_from_monitor(self);
    take_signals(self);
    return ready != 0 || !limited;
}

int foreground_run(int monitor, cJSON *body, enum foreground_streams streams, int *exit_code,
                   ch_error *err)
{
    static struct foreground self;
    self.monitor = monitor;
    self.terminal = streams == FOREGROUND_TERMINAL;
    loop_catch_terminal_signals();
    if (self.terminal)
        terminal_enter(&self.escapes.modes);
    cJSON_AddBoolToObject(body, "terminal", self.terminal);
    cJSON_AddNumberToObject(body, "size", terminal_size());
    int result = open_streams(&self, streams, err) < 0
                     ? -1
                     : protocol_ask(monitor, PROTOCOL_RUN, body, NULL, err);
    while (result > 0 && poll_once(&self))
        continue;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        close_stream(&self, stream);
    if (self.terminal)
        terminal_leave(&self.escapes.modes);
    loop_release_terminal_signals();
    *exit_code = self.exit_code;
    return result > 0 ? self.exited : result;
}
