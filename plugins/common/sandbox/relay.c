/* Copies the sandbox's standard streams through pipes, with one thread for each. See relay.h. */
#include "relay.h"

#include "util/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

enum {
    CHUNK = 65536
};

/* The user's streams are shared with other programs, which may have made them non-blocking. */
static bool may_retry(int fd, short events)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

static bool pass_on(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, bytes, length);
        if (written < 0 && !may_retry(fd, POLLOUT))
            return false;
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        }
    }
    return true;
}

static void *copy(void *data)
{
    const struct relay_channel *channel = data;
    char chunk[CHUNK];
    for (;;) {
        ssize_t got = read(channel->from, chunk, sizeof chunk);
        if (got < 0 && may_retry(channel->from, POLLIN))
            continue;
        if (got <= 0 || !pass_on(channel->to, chunk, (size_t)got))
            break;
    }
    /* Close our end of the pipe, so that the sandbox sees the end of its input or a broken pipe. */
    close(channel->from == STDIN_FILENO ? channel->to : channel->from);
    return NULL;
}

static int open_pipe(struct relay *relay, int stream, ch_error *err)
{
    int ends[2];
    if (ch_pipe(ends, err) < 0)
        return -1;
    bool input = stream == STDIN_FILENO;
    relay->inside[stream] = ends[input ? 0 : 1];
    relay->channels[stream].from = input ? stream : ends[0];
    relay->channels[stream].to = input ? ends[1] : stream;
    return 0;
}

static bool outputs_are_one_file(void)
{
    struct stat out, errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

int relay_open(struct relay *relay, ch_error *err)
{
    *relay = (struct relay){.channels[STDERR_FILENO] = {-1, -1}};
    if (open_pipe(relay, STDIN_FILENO, err) < 0 || open_pipe(relay, STDOUT_FILENO, err) < 0)
        return -1;
    if (!outputs_are_one_file())
        return open_pipe(relay, STDERR_FILENO, err);
    /* One channel keeps the two in order. */
    relay->inside[STDERR_FILENO] = fcntl(relay->inside[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
    return 0;
}

int relay_start(struct relay *relay, ch_error *err)
{
    for (size_t stream = 0; stream < CH_COUNT(relay->channels); stream++) {
        struct relay_channel *channel = &relay->channels[stream];
        ch_close(&relay->inside[stream]);
        if (channel->from < 0)
            continue;
        errno = pthread_create(&channel->thread, NULL, copy, channel);
        if (errno)
            return ch_fail_errno(err, "cannot relay the sandbox's streams");
        channel->running = true;
    }
    return 0;
}

void relay_drain(struct relay *relay)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (relay->channels[stream].running)
            pthread_join(relay->channels[stream].thread, NULL);
}
