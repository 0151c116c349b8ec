#include "util/copier.h"

#include "util/tcp.h"

#include <sys/socket.h>

enum {
    CHUNK = 64 << 10
};

typedef struct ch_copier_side side;

void ch_copier_add(ch_copier *copier, int first, int second, ch_strbuf *early)
{
    copier->pairs = ch_resize(copier->pairs, copier->count + 1, sizeof *copier->pairs);
    side *pair = copier->pairs[copier->count++];
    pair[0] = (side){.fd = first, .held = early ? *early : (ch_strbuf){0}};
    pair[1] = (side){.fd = second};
    if (early)
        *early = (ch_strbuf){0};
}

/* Gives how many bytes were sent. If the receiver has failed, all are dropped and count as sent. */
static size_t pass_on(side *from, const side *to, const char *bytes, size_t length)
{
    ssize_t put = send(to->fd, bytes, length, MSG_NOSIGNAL);
    if (put >= 0)
        return (size_t)put;
    from->done = !ch_would_block();
    return from->done ? length : 0;
}

static bool wants_to_write(const side *from)
{
    return !from->done && (from->held.length || from->ended);
}

static bool wants_to_read(const side *from)
{
    return !from->done && !wants_to_write(from);
}

/* The half-close also waits until the socket is writable, because shutdown() would abort a socket
 * that is still connecting. */
static void write_held(side *from, const side *to)
{
    if (from->ended) {
        (void)shutdown(to->fd, SHUT_WR);
        from->done = true;
        return;
    }
    ch_strbuf_consume(&from->held, pass_on(from, to, from->held.data, from->held.length));
    if (!from->held.length)
        ch_strbuf_free(&from->held);
}

static void read_more(side *from, const side *to)
{
    char chunk[CHUNK];
    ssize_t got = recv(from->fd, chunk, sizeof chunk, 0);
    if (got <= 0) {
        from->failed = got < 0 && !ch_would_block();
        from->ended = got == 0 || from->failed;
        return;
    }
    size_t done = pass_on(from, to, chunk, (size_t)got);
    if (done < (size_t)got)
        ch_strbuf_add(&from->held, chunk + done, (size_t)got - done);
}

void ch_copier_waits(const ch_copier *copier, struct pollfd *waits)
{
    for (size_t i = 0; i < 2 * copier->count; i++) {
        const side *pair = copier->pairs[i / 2];
        int events = (wants_to_read(&pair[i % 2]) ? POLLIN : 0) |
                     (wants_to_write(&pair[1 - i % 2]) ? POLLOUT : 0);
        waits[i] = (struct pollfd){.fd = events ? pair[i % 2].fd : -1, .events = (short)events};
    }
}

/* With `reset`, a linger time of zero makes close() send a TCP reset. */
static void close_pair(side pair[2], bool reset)
{
    for (int i = 0; i < 2; i++) {
        if (reset)
            (void)setsockopt(pair[i].fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                             sizeof(struct linger));
        ch_close(&pair[i].fd);
        ch_strbuf_free(&pair[i].held);
    }
}

static void serve_pair(side pair[2], const struct pollfd waits[2])
{
    for (int i = 0; i < 2; i++) {
        if (wants_to_write(&pair[i]) && (waits[!i].revents & ~POLLIN))
            write_held(&pair[i], &pair[!i]);
        if (wants_to_read(&pair[i]) && (waits[i].revents & ~POLLOUT))
            read_more(&pair[i], &pair[!i]);
    }
}

void ch_copier_serve(ch_copier *copier, const struct pollfd *waits)
{
    for (size_t i = copier->count; i-- > 0;) {
        side *pair = copier->pairs[i];
        serve_pair(pair, &waits[2 * i]);
        bool reset = copier->pass_resets && (pair[0].failed || pair[1].failed);
        if (reset || (pair[0].done && (pair[1].done || copier->draining))) {
            close_pair(pair, reset);
            memmove(pair, copier->pairs[--copier->count], sizeof *copier->pairs);
        }
    }
}

void ch_copier_free(ch_copier *copier)
{
    while (copier->count)
        close_pair(copier->pairs[--copier->count], false);
    free(copier->pairs);
    copier->pairs = NULL;
}
