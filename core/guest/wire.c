#include "wire.h"

#include "util/socket.h"
#include "util/tcp.h"

#include <poll.h>
#include <signal.h>

static const int signals[] = {0,       SIGHUP,  SIGINT,  SIGQUIT,  SIGKILL, SIGTERM,
                              SIGUSR1, SIGUSR2, SIGCONT, SIGWINCH, SIGSTOP};
static const int errors[] = {0,      EIO,         EACCES,       EADDRINUSE,  ECONNREFUSED,
                             EINVAL, EMFILE,      ENAMETOOLONG, ENETUNREACH, ENOENT,
                             EROFS,  EHOSTUNREACH};

static uint32_t index_of(int number, const int *list, size_t count)
{
    for (uint32_t index = 0; index < count; index++)
        if (list[index] == number)
            return index;
    return 0;
}

uint32_t wire_from_signal(int number)
{
    return index_of(number, signals, CH_COUNT(signals));
}

int wire_to_signal(uint32_t index)
{
    return index < CH_COUNT(signals) ? signals[index] : 0;
}

uint32_t wire_from_errno(int number)
{
    uint32_t index = index_of(number, errors, CH_COUNT(errors));
    return index ? index : index_of(EIO, errors, CH_COUNT(errors));
}

int wire_to_errno(uint32_t index)
{
    return index < CH_COUNT(errors) ? errors[index] : EIO;
}

int wire_socket_pair(int *one, int *other, ch_error *err)
{
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    *one = ends[0];
    *other = ends[1];
    if (ch_set_blocking(*one, false) < 0 || ch_set_blocking(*other, false) < 0)
        return ch_fail_errno(err, "cannot set up a socket");
    return 0;
}

/* After a call on the link has failed: whether to make it again. */
static bool wait_to_retry(int link, short event, int64_t deadline)
{
    if (!ch_would_block())
        return false;
    int64_t left = deadline - ch_now_ms();
    if (left <= 0) {
        errno = ETIMEDOUT;
        return false;
    }
    (void)poll(&(struct pollfd){.fd = link, .events = event}, 1, (int)left);
    return true;
}

int wire_send(int link, const struct wire_header *header, const void *bytes, int fd)
{
    CH_AUTO_STRBUF ch_strbuf message = {0};
    ch_strbuf_add(&message, header, sizeof *header);
    ch_strbuf_add(&message, bytes, header->length);
    int64_t deadline = ch_now_ms() + WIRE_WAIT_MS;
    for (size_t done = 0; done < message.length;) {
        ssize_t put =
            ch_send_with_fd(link, message.data + done, message.length - done, done ? -1 : fd);
        if (put >= 0)
            done += (size_t)put;
        else if (!wait_to_retry(link, POLLOUT, deadline))
            return -1;
    }
    return 0;
}

static int receive_exactly(int link, void *bytes, size_t length, int *fd, int64_t deadline)
{
    for (size_t done = 0; done < length;) {
        CH_AUTO_FD int passed = -1;
        ssize_t got = ch_receive_with_fd(link, (char *)bytes + done, length - done, &passed);
        if (*fd < 0)
            *fd = ch_take_fd(&passed);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno == ECONNRESET)
            return 0;
        else if (!wait_to_retry(link, POLLIN, deadline))
            return -1;
    }
    return 1;
}

int wire_receive(int link, size_t limit, struct wire_header *header, ch_strbuf *bytes, int *fd)
{
    int64_t deadline = ch_now_ms() + WIRE_WAIT_MS;
    int result = receive_exactly(link, header, sizeof *header, fd, deadline);
    if (result <= 0 || header->length == 0)
        return result;
    if (header->length > limit) {
        errno = EPROTO;
        return -1;
    }
    CH_AUTO char *body = ch_alloc(header->length);
    result = receive_exactly(link, body, header->length, fd, deadline);
    ch_strbuf_add(bytes, body, header->length);
    return result;
}
