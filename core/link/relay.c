/* The main loop of stream-relay: forwards the monitor's orders, and checks the sandbox's frames. */
#include "relay.h"

struct relay {
    int monitor;
    relay_caller *call;
};

/* The guest gives its channels odd ids and the monitor even ones, so the two never collide. */
static bool is_guest_id(uint32_t id)
{
    return id % 2 == 1;
}

/* Handles the only frames that the sandbox may send besides those that mux.c handles itself. None
 * of them has a payload. */
static int take_frame(struct mux *mux, const struct wire_header *header,
                      CH_UNUSED const char *bytes)
{
    const struct relay *relay = mux->owner;
    if (header->type == WIRE_HELLO || header->type == WIRE_ANSWER)
        return write(relay->monitor, header, sizeof *header) == sizeof *header ? 0 : -1;
    if (header->type != WIRE_OPEN || !is_guest_id(header->id))
        return -1;
    return mux_add(mux, header->id,
                   mux->count < MUX_CHANNEL_LIMIT ? relay->call(header->number) : -1);
}

static enum mux_state take_order(struct mux *mux, int monitor)
{
    struct wire_header order;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO_FD int fd = -1;
    if (wire_receive(monitor, WIRE_ORDER_LIMIT, &order, &bytes, &fd) <= 0)
        return MUX_ENDED;
    mux_send(mux, &order, bytes.data);
    if (order.type == WIRE_DIAL || order.type == WIRE_STREAM)
        (void)mux_add(mux, order.id, ch_take_fd(&fd));
    return MUX_RUNNING;
}

enum mux_state relay_run(int monitor, int in, int out, relay_caller *call)
{
    struct relay relay = {monitor, call};
    struct mux mux = {.in = in, .out = out, .handler = take_frame, .owner = &relay};
    enum mux_state state = MUX_RUNNING;
    while (state == MUX_RUNNING) {
        struct pollfd wait = {.fd = monitor, .events = POLLIN};
        state = mux_turn(&mux, &wait, 1);
        if (state == MUX_RUNNING && wait.revents)
            state = take_order(&mux, monitor);
    }
    mux_free(&mux);
    if (state == MUX_BROKEN) {
        struct wire_header notice = {.type = WIRE_BROKEN};
        (void)!write(monitor, &notice, sizeof notice);
    }
    return state;
}
