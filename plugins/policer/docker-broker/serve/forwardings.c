/* Copies bytes between a connection to a published port in the sandbox and the container's port.
 * The plugin connects to that from within the container's own network. */
#include "broker.h"

struct forwarding {
    LIST_ENTRY(forwarding) link;
    struct broker *broker;
    struct order order;
    http_stream *sides[2]; /* the sandbox's, and the container's */
};

static void forwarding_free(struct forwarding *forwarding)
{
    LIST_REMOVE(forwarding, link);
    http_stream_close(&forwarding->sides[0]);
    http_stream_close(&forwarding->sides[1]);
    free(forwarding);
}

static bool has_room(const http_stream *to)
{
    return http_stream_unsent(to) < HTTP_PIECE;
}

static void pump(void *data)
{
    struct forwarding *forwarding = data;
    http_stream **sides = forwarding->sides;
    for (int i = 0; i < 2; i++) {
        if (has_room(sides[!i]))
            (void)http_stream_read(sides[i]);
        http_buffer_move(&sides[i]->in, &sides[!i]->out);
        sides[!i]->finishing |= sides[i]->ended;
        (void)http_stream_flush(sides[!i]);
    }
    bool broken =
        (sides[0]->failure && sides[1]->finished) || (sides[1]->failure && sides[0]->finished);
    if (broken || (sides[0]->finished && sides[1]->finished)) {
        forwarding_free(forwarding);
        return;
    }
    for (int i = 0; i < 2; i++)
        http_stream_wait(sides[i], has_room(sides[!i]));
}

static void on_dialled(int fd, const char *failure, void *data)
{
    struct forwarding *forwarding = data;
    if (failure) {
        forwarding_free(forwarding);
        return;
    }
    forwarding->sides[1] = http_stream_new(forwarding->broker->base, fd, pump, forwarding);
    pump(forwarding);
}

static void on_inspected(CH_UNUSED int status, cJSON *json, void *data)
{
    CH_AUTO_JSON cJSON *details = json;
    struct forwarding *forwarding = data;
    struct order *order = &forwarding->order;
    if (!cJSON_IsTrue(MEMBER(details, "State", "Running"))) {
        gates_sweep(forwarding->broker, NULL, NULL);
        forwarding_free(forwarding);
        return;
    }
    const cJSON *network = json_first(MEMBER(details, "NetworkSettings", "Networks"));
    (void)snprintf(order->address, sizeof order->address, "%s", TEXT(network, "IPAddress"));
    (void)snprintf(order->image, sizeof order->image, "%s", TEXT(details, "Image"));
    (void)snprintf(order->started, sizeof order->started, "%s",
                   TEXT(details, "State", "StartedAt"));
    orders_send(forwarding->broker, order, on_dialled, forwarding);
}

void forwarding_open(struct broker *broker, int fd, const char *container, unsigned port)
{
    size_t count = 0;
    for (struct forwarding *other = LIST_FIRST(&broker->forwardings); other;
         other = LIST_NEXT(other, link))
        count++;
    if (count >= HTTP_CONNECTION_LIMIT) {
        ch_close(&fd);
        return;
    }
    struct forwarding *forwarding = ch_alloc(sizeof *forwarding);
    *forwarding = (struct forwarding){.broker = broker, .order = {ORDER_DIAL, port}};
    forwarding->sides[0] = http_stream_new(broker->base, fd, pump, forwarding);
    (void)snprintf(forwarding->order.container, sizeof forwarding->order.container, "%s",
                   container);
    LIST_INSERT_HEAD(&broker->forwardings, forwarding, link);
    CH_AUTO char *target = ch_format("/containers/%s/json", container);
    engine_call(broker, "GET", target, NULL, on_inspected, forwarding);
}

void forwardings_free(struct broker *broker)
{
    for (struct forwarding *forwarding = LIST_FIRST(&broker->forwardings), *next; forwarding;
         forwarding = next) {
        next = LIST_NEXT(forwarding, link);
        forwarding_free(forwarding);
    }
}
