/* A connection through a gate. The plugin dials from within the container's own network. */
#include "broker.h"

struct passage {
    LIST_ENTRY(passage) link;
    struct broker *broker;
    struct order order;
    http_stream *sides[2]; /* the sandbox's, and the container's */
};

static void passage_free(struct passage *passage)
{
    LIST_REMOVE(passage, link);
    http_stream_close(&passage->sides[0]);
    http_stream_close(&passage->sides[1]);
    free(passage);
}

static bool has_room(const http_stream *to)
{
    return http_stream_unsent(to) < HTTP_PIECE;
}

static void pump(void *data)
{
    struct passage *passage = data;
    http_stream **sides = passage->sides;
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
        passage_free(passage);
        return;
    }
    for (int i = 0; i < 2; i++)
        http_stream_wait(sides[i], has_room(sides[!i]));
}

static void on_dialled(int fd, const char *failure, void *data)
{
    struct passage *passage = data;
    if (failure) {
        passage_free(passage);
        return;
    }
    passage->sides[1] = http_stream_new(passage->broker->base, fd, pump, passage);
    pump(passage);
}

static void on_inspected(CH_UNUSED int status, cJSON *json, void *data)
{
    CH_AUTO_JSON cJSON *details = json;
    struct passage *passage = data;
    struct order *order = &passage->order;
    if (!cJSON_IsTrue(MEMBER(details, "State", "Running"))) {
        gates_sweep(passage->broker, NULL, NULL);
        passage_free(passage);
        return;
    }
    const cJSON *network = json_first(MEMBER(details, "NetworkSettings", "Networks"));
    (void)snprintf(order->address, sizeof order->address, "%s", TEXT(network, "IPAddress"));
    (void)snprintf(order->image, sizeof order->image, "%s", TEXT(details, "Image"));
    (void)snprintf(order->started, sizeof order->started, "%s",
                   TEXT(details, "State", "StartedAt"));
    orders_send(passage->broker, order, on_dialled, passage);
}

void passage_open(struct broker *broker, int fd, const char *container, unsigned port)
{
    size_t count = 0;
    for (struct passage *other = LIST_FIRST(&broker->passages); other;
         other = LIST_NEXT(other, link))
        count++;
    if (count >= HTTP_CONNECTION_LIMIT) {
        ch_close(&fd);
        return;
    }
    struct passage *passage = ch_alloc(sizeof *passage);
    *passage = (struct passage){.broker = broker, .order = {ORDER_DIAL, port}};
    passage->sides[0] = http_stream_new(broker->base, fd, pump, passage);
    (void)snprintf(passage->order.container, sizeof passage->order.container, "%s", container);
    LIST_INSERT_HEAD(&broker->passages, passage, link);
    CH_AUTO char *target = ch_format("/containers/%s/json", container);
    engine_call(broker, "GET", target, NULL, on_inspected, passage);
}

void passages_free(struct broker *broker)
{
    for (struct passage *passage = LIST_FIRST(&broker->passages), *next; passage; passage = next) {
        next = LIST_NEXT(passage, link);
        passage_free(passage);
    }
}
