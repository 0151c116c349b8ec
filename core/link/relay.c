#include "relay.h"

struct relay {
    int launcher;
    relay_caller *call;
};

/* All that the sandbox may say, besides what mux.c takes. None of it has bytes. */
static int take_frame(struct mux *mux, const struct wire_header *header,
                      CH_UNUSED const char *bytes)
{
    const struct relay *relay = mux->owner;
    if (header->type == WIRE_HELLO || header->type == WIRE_ANSWER)
        return write(relay->launcher, header, sizeof *header) == sizeof *header ? 0 : -1;
    if (header->type != WIRE_OPEN || header->id % 2 == 0)
        return -1;
    return mux_add(mux, header->id,
                   mux->count < MUX_CHANNEL_LIMIT ? relay->call(header->number) : -1);
}

static enum mux_state take_order(struct mux *mux, int launcher)
{
    struct wire_header order;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO_FD int fd = -1;
    if (wire_receive(launcher, WIRE_ORDER_LIMIT, &order, &bytes, &fd) <= 0)
        return MUX_ENDED;
    mux_send(mux, &order, bytes.data);
    if (order.type == WIRE_DIAL || order.type == WIRE_STREAM)
        (void)mux_add(mux, order.id, ch_take_fd(&fd));
    return MUX_RUNNING;
}

enum mux_state relay_run(int launcher, int in, int out, relay_caller *call)
{
    struct relay relay = {launcher, call};
    struct mux mux = {.in = in, .out = out, .handler = take_frame, .owner = &relay};
    enum mux_state state = MUX_RUNNING;
    while (state == MUX_RUNNING) {
        struct pollfd wait = {.fd = launcher, .events = POLLIN};
        state = mux_turn(&mux, &wait, 1);
        if (state == MUX_RUNNING && wait.revents)
            state = take_order(&mux, launcher);
    }
    mux_free(&mux);
    if (state == MUX_BROKEN) {
        struct wire_header notice = {.type = WIRE_BROKEN};
        (void)!write(launcher, &notice, sizeof notice);
    }
    return state;
}
