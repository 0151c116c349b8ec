/* The relay in the sandbox, for runtimes whose sandbox cannot share a Unix socket with the host.
 * Its standard input and output are one stream to the host, which carries all connections (see
 * mux.h). It serves the gates itself, and passes other orders to the guest. */
#include "guest.h"
#include "mux.h"

#include "util/socket.h"
#include "util/tcp.h"

#include <fcntl.h>
#include <signal.h>

enum {
    GATE_LIMIT = 1024,
    PIPE_SIZE = 1 << 20,
};

struct relay {
    struct mux mux;
    int link; /* -1 once the guest has ended */
    struct gate {
        uint32_t id;
        int fd;
    } gates[GATE_LIMIT];
    size_t gate_count;
    uint32_t last_id; /* of a channel; ours are odd and the host's even, so they never clash */
    size_t capacity;  /* channels that we have descriptors for */
};

/* The host reopens a gate that it has shut by giving its id again. */
static int open_gate(struct relay *relay, const struct wire_header *order, const ch_strbuf *path)
{
    for (size_t i = 0; i < relay->gate_count; i++)
        if (relay->gates[i].id == order->id)
            return 0;
    errno = EMFILE;
    int fd = relay->gate_count < GATE_LIMIT ? guest_open_socket(order, path) : -1;
    if (fd < 0)
        return -1;
    relay->gates[relay->gate_count++] = (struct gate){order->id, fd};
    return 0;
}

/* A descriptor cannot be sent over the stream. So this makes a socket pair, gives one end to the
 * guest, and relays the other as a channel. */
static int open_stream(struct relay *relay, const struct wire_header *order)
{
    ch_error ignored; /* the host sees the channel close */
    int ours = -1;
    CH_AUTO_FD int guests = -1;
    (void)wire_socket_pair(&ours, &guests, &ignored);
    (void)wire_send(relay->link, order, NULL, guests);
    return mux_add(&relay->mux, order->id, ours);
}

static int take_order(struct mux *mux, const struct wire_header *order, const char *bytes)
{
    struct relay *relay = mux->owner;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_add(&text, bytes, order->length);
    if (order->type == WIRE_DIAL)
        return mux_add(mux, order->id, guest_open_socket(order, &text));
    if (order->type == WIRE_STREAM)
        return open_stream(relay, order);
    if (order->type == WIRE_LISTEN) {
        uint32_t failure = open_gate(relay, order, &text) < 0 ? wire_from_errno(errno) : 0;
        mux_send(mux, &(struct wire_header){WIRE_ANSWER, order->id, failure}, NULL);
        return 0;
    }
    (void)wire_send(relay->link, order, bytes, -1); /* a closed link shows at the next read */
    return 0;
}

static void accept_at(struct relay *relay, const struct gate *gate)
{
    int fd = relay->mux.count < relay->capacity ? ch_accept(gate->fd) : -1;
    if (fd < 0)
        return;
    relay->last_id += 2;
    mux_send(&relay->mux, &(struct wire_header){WIRE_OPEN, relay->last_id, gate->id}, NULL);
    (void)mux_add(&relay->mux, relay->last_id, fd);
}

/* When the guest ends, we stop reading the link but do not close it. The guest waits for that
 * close, which comes when we exit, so that we can first send what is left. */
static void read_from_guest(struct relay *relay)
{
    struct wire_header header;
    CH_AUTO_FD int unused = -1;
    if (wire_receive(relay->link, 0, &header, NULL, &unused) > 0)
        mux_send(&relay->mux, &header, NULL);
    else
        relay->link = -1;
}

static enum mux_state poll_once(struct relay *relay)
{
    struct pollfd waits[1 + GATE_LIMIT];
    /* At the limit, new connections wait in the gate's backlog. */
    size_t count = relay->mux.count < relay->capacity ? relay->gate_count : 0;
    waits[0] = (struct pollfd){.fd = relay->link, .events = POLLIN};
    for (size_t i = 0; i < count; i++)
        waits[1 + i] = (struct pollfd){.fd = relay->gates[i].fd, .events = POLLIN};
    enum mux_state state = mux_turn(&relay->mux, waits, 1 + count);
    bool accepted = false;
    for (size_t i = 0; i < count; i++) {
        accepted |= waits[1 + i].revents != 0;
        if (waits[1 + i].revents)
            accept_at(relay, &relay->gates[i]);
    }
    if (waits[0].revents && !accepted)
        read_from_guest(relay);
    return state;
}

int guest_relay(int link)
{
    struct relay relay = {.mux = {.in = STDIN_FILENO,
                                  .out = STDOUT_FILENO,
                                  .frame_limit = WIRE_ORDER_LIMIT,
                                  .handler = take_order,
                                  .owner = &relay},
                          .link = link,
                          .last_id = 1,
                          .capacity = ch_room_for_sockets(MUX_CHANNEL_LIMIT)};
    (void)signal(SIGPIPE, SIG_IGN);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++) {
        (void)fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* only for speed */
        if (ch_set_blocking(fd, false) < 0)
            return guest_fail("cannot use the engine's stream");
    }
    enum mux_state state = MUX_RUNNING;
    while (state == MUX_RUNNING && (relay.link >= 0 || !mux_is_drained(&relay.mux)))
        state = poll_once(&relay);
    mux_free(&relay.mux);
    return state == MUX_BROKEN ? GUEST_FAILED : 0;
}
