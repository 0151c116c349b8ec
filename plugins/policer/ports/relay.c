/*
 * ports-relay: copies bytes both ways between pairs of sockets, which arrive on standard input, the
 * sandbox's first. It reads a socket only when the other has taken all so far, and passes on a
 * half-close. When standard input ends, so has the sandbox: its last bytes get a moment to arrive.
 */
#include "util/confine.h"
#include "util/socket.h"
#include "util/strbuf.h"
#include "util/tcp.h"

#include <poll.h>

enum {
    PAIR_LIMIT = 2048,
    CHUNK = 64 << 10,
    LAST_BYTES_MS = 2000,
};

/* A socket, and the bytes that come from it. */
struct side {
    int fd;
    ch_strbuf held; /* read, and not yet taken by the other side */
    bool ended;     /* there is nothing more to read */
    bool done;      /* nor to pass on */
};

struct relay {
    struct side (*pairs)[2];
    size_t count;
    size_t limit;
    int64_t deadline; /* 0 until standard input ends */
};

/* Gives how many of the bytes are dealt with. */
static size_t pass_on(struct side *from, const struct side *to, const char *bytes, size_t length)
{
    ssize_t put = send(to->fd, bytes, length, MSG_NOSIGNAL);
    if (put >= 0)
        return (size_t)put;
    from->done = !ch_would_block();
    return from->done ? length : 0;
}

static bool wants_to_write(const struct side *from)
{
    return !from->done && (from->held.length || from->ended);
}

static bool wants_to_read(const struct side *from)
{
    return !from->done && !wants_to_write(from);
}

/* The end too waits until the socket is writable: one that is connecting would be cut off. */
static void write_held(struct side *from, const struct side *to)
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

static void read_more(struct side *from, const struct side *to)
{
    char chunk[CHUNK];
    ssize_t got = recv(from->fd, chunk, sizeof chunk, 0);
    if (got <= 0) {
        from->ended = got == 0 || !ch_would_block();
        return;
    }
    size_t done = pass_on(from, to, chunk, (size_t)got);
    if (done < (size_t)got)
        ch_strbuf_add(&from->held, chunk + done, (size_t)got - done);
}

static void serve_pair(struct side pair[2], const struct pollfd waits[2])
{
    for (int i = 0; i < 2; i++) {
        if (wants_to_write(&pair[i]) && (waits[!i].revents & ~POLLIN))
            write_held(&pair[i], &pair[!i]);
        if (wants_to_read(&pair[i]) && (waits[i].revents & ~POLLOUT))
            read_more(&pair[i], &pair[!i]);
    }
}

static void close_pair(struct side pair[2])
{
    for (int i = 0; i < 2; i++) {
        ch_close(&pair[i].fd);
        ch_strbuf_free(&pair[i].held);
    }
}

/* Past the limit, a pair is hung up on. */
static void take_pair(struct relay *relay)
{
    struct side pair[2] = {{.fd = -1}, {.fd = -1}};
    for (int i = 0; i < 2; i++)
        if (ch_receive_with_fd(STDIN_FILENO, &(char){0}, 1, &pair[i].fd) <= 0)
            relay->deadline = ch_now_ms() + LAST_BYTES_MS;
    if (pair[0].fd >= 0 && pair[1].fd >= 0 && relay->count < relay->limit)
        memcpy(relay->pairs[relay->count++], pair, sizeof pair);
    else
        close_pair(pair);
}

static void remove_finished(struct relay *relay)
{
    bool late = relay->deadline && ch_now_ms() >= relay->deadline;
    for (size_t i = relay->count; i-- > 0;) {
        struct side *pair = relay->pairs[i];
        if (late || (pair[0].done && (pair[1].done || relay->deadline))) {
            close_pair(pair);
            memmove(pair, relay->pairs[--relay->count], sizeof *relay->pairs);
        }
    }
}

static void take_turn(struct relay *relay, struct pollfd *waits)
{
    size_t sockets = 2 * relay->count;
    for (size_t i = 0; i < sockets; i++) {
        const struct side *pair = relay->pairs[i / 2];
        int events = (wants_to_read(&pair[i % 2]) ? POLLIN : 0) |
                     (wants_to_write(&pair[1 - i % 2]) ? POLLOUT : 0);
        waits[i] = (struct pollfd){.fd = events ? pair[i % 2].fd : -1, .events = (short)events};
    }
    waits[sockets] = (struct pollfd){.fd = relay->deadline ? -1 : STDIN_FILENO, .events = POLLIN};
    int64_t left = relay->deadline - ch_now_ms();
    (void)poll(waits, (nfds_t)sockets + 1, relay->deadline ? (int)(left > 0 ? left : 0) : -1);
    for (size_t i = 0; i < relay->count; i++)
        serve_pair(relay->pairs[i], &waits[2 * i]);
    if (waits[sockets].revents)
        take_pair(relay);
    remove_finished(relay);
}

int main(void)
{
    ch_error err;
    struct relay relay = {.limit = ch_room_for_sockets(2 * (size_t)PAIR_LIMIT) / 2};
    if (ch_confine(&(ch_confinement){0}, &err) < 0) {
        (void)fprintf(stderr, "copilot_here: the relay for ports: %s\n", err.message);
        return 1;
    }
    CH_AUTO struct pollfd *waits = ch_resize(NULL, 2 * relay.limit + 1, sizeof *waits);
    relay.pairs = ch_resize(NULL, relay.limit, sizeof *relay.pairs);
    while (!relay.deadline || relay.count)
        take_turn(&relay, waits);
    free(relay.pairs);
    return 0;
}
