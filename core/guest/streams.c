#include "streams.h"

#include "util/socket.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

enum {
    /* The most output that is passed on after the command has ended. It is more than a pipe holds,
     * so only a background process that keeps writing can reach it. */
    DRAIN_LIMIT = 2 << 20
};

static int duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
}

static void connect_stream(struct streams *streams, int stream, int socket, int ours)
{
    bool input = stream == STDIN_FILENO;
    (void)ch_set_blocking(socket, false);
    (void)ch_set_blocking(ours, false);
    streams->pumps[stream].from = input ? socket : ours;
    streams->pumps[stream].to = input ? ours : socket;
}

static int open_pipe(struct streams *streams, int stream, int socket)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    bool input = stream == STDIN_FILENO;
    streams->commands_ends[stream] = ends[input ? 0 : 1];
    connect_stream(streams, stream, socket, ends[input ? 1 : 0]);
    return 0;
}

static int open_terminal(struct streams *streams, const int sockets[STREAM_COUNT])
{
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    int master = streams->terminal = posix_openpt(flags);
    const char *name = master < 0 || unlockpt(master) < 0 ? NULL : ptsname(master);
    int slave = name ? open(name, flags) : -1;
    struct termios modes;
    if (slave < 0 || tcgetattr(slave, &modes) < 0)
        return -1;
    modes.c_iflag |= IUTF8;
    (void)tcsetattr(slave, TCSANOW, &modes);
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
        streams->commands_ends[stream] = slave;
        connect_stream(streams, stream, sockets[stream], duplicate(master));
    }
    return 0;
}

int streams_open(struct streams *streams, const int sockets[STREAM_COUNT], bool terminal)
{
    streams->terminal = -1;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        streams->commands_ends[stream] = streams->pumps[stream].from = -1;
    if (terminal && open_terminal(streams, sockets) < 0)
        return -1;
    for (int stream = terminal ? STDERR_FILENO : 0; stream < STREAM_COUNT; stream++)
        if (sockets[stream] >= 0 && open_pipe(streams, stream, sockets[stream]) < 0)
            return -1;
    if (sockets[STDERR_FILENO] < 0)
        streams->commands_ends[STDERR_FILENO] = streams->commands_ends[STDOUT_FILENO];
    return 0;
}

int streams_install(const struct streams *streams)
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (streams->commands_ends[stream] >= 0 && dup2(streams->commands_ends[stream], stream) < 0)
            return -1;
    return 0;
}

void streams_resize(const struct streams *streams, uint32_t size)
{
    struct winsize window = {.ws_row = (uint16_t)(size >> 16), .ws_col = (uint16_t)size};
    if (streams->terminal >= 0)
        (void)ioctl(streams->terminal, TIOCSWINSZ, &window);
}

/* Closing both ends passes on an end of input in one direction, and a broken pipe in the other. */
static void close_pump(struct pump *pump)
{
    if (pump->from >= 0) {
        ch_close(&pump->from);
        ch_close(&pump->to);
    }
}

void streams_step(struct streams *streams, int stream)
{
    struct pump *pump = &streams->pumps[stream];
    enum pump_event event = pump_step(pump);
    if (event == PUMP_READ)
        event = pump_step(pump);
    /* A terminal has no broken pipe, so its output is dropped until the hang-up arrives. */
    bool on_terminal = streams->terminal >= 0 && stream != STDERR_FILENO;
    if (event == PUMP_ENDED || (event == PUMP_REFUSED && !on_terminal))
        close_pump(pump);
}

/* Gives false when the stream has nothing more to pass on. */
static bool has_more(struct pump *pump, size_t *drained)
{
    if (pump->from >= 0 && pump_is_empty(pump)) {
        if (*drained < DRAIN_LIMIT && pump_step(pump) == PUMP_READ)
            *drained += pump->end;
        else
            close_pump(pump);
    }
    return pump->from >= 0;
}

void streams_drain(struct streams *streams, int control)
{
    struct pump *out = &streams->pumps[STDOUT_FILENO];
    struct pump *errors = &streams->pumps[STDERR_FILENO];
    size_t drained[2] = {0};
    close_pump(&streams->pumps[STDIN_FILENO]);
    for (;;) {
        bool more_output = has_more(out, &drained[0]);
        if (!has_more(errors, &drained[1]) && !more_output)
            return;
        struct pollfd waits[] = {
            pump_wait(out), pump_wait(errors), {.fd = control, .events = POLLRDHUP}};
        if (poll(waits, CH_COUNT(waits), -1) > 0 && waits[2].revents)
            return;
        if (waits[0].revents && pump_step(out) == PUMP_REFUSED)
            close_pump(out);
        if (waits[1].revents && pump_step(errors) == PUMP_REFUSED)
            close_pump(errors);
    }
}
