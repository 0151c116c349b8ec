/* Sends orders to the plugin, and passes each reply to its callback. See protocol.h. */
#include "broker.h"
#include "util/file.h"
#include "util/socket.h"

/* Only the first order in the queue has been sent, so neither side can block on a full channel. */
struct pending_order {
    STAILQ_ENTRY(pending_order) link;
    struct order order;
    order_answered *then;
    void *data;
};

static const char ended[] = "the sandbox has ended";

static void send_first(struct broker *broker)
{
    const struct pending_order *first = STAILQ_FIRST(&broker->orders);
    if (first && !broker->ending)
        (void)ch_write_all(CHANNEL_FD, &first->order, sizeof first->order);
}

static void answer_first(struct broker *broker, int fd, const char *failure)
{
    CH_AUTO struct pending_order *first = STAILQ_FIRST(&broker->orders);
    STAILQ_REMOVE_HEAD(&broker->orders, link);
    send_first(broker);
    if (first->then)
        first->then(fd, failure, first->data);
}

static void on_readable(evutil_socket_t channel, CH_UNUSED short what, void *data)
{
    struct broker *broker = data;
    struct order_reply reply;
    int fd = -1;
    if (ch_receive_with_fd(channel, &reply, sizeof reply, &fd) == sizeof reply &&
        !STAILQ_EMPTY(&broker->orders)) {
        answer_first(broker, fd, *reply.failure ? reply.failure : NULL);
        return;
    }
    broker->ending = true;
    event_free(CH_TAKE(broker->channel));
    while (!STAILQ_EMPTY(&broker->orders))
        answer_first(broker, -1, ended);
}

void orders_open(struct broker *broker)
{
    STAILQ_INIT(&broker->orders);
    broker->channel =
        event_new(broker->base, CHANNEL_FD, EV_READ | EV_PERSIST, on_readable, broker);
    (void)event_add(broker->channel, NULL);
}

void orders_send(struct broker *broker, const struct order *order, order_answered *then, void *data)
{
    struct pending_order *pending = ch_alloc(sizeof *pending);
    *pending = (struct pending_order){.order = *order, .then = then, .data = data};
    STAILQ_INSERT_TAIL(&broker->orders, pending, link);
    if (broker->ending)
        answer_first(broker, -1, ended);
    else if (STAILQ_FIRST(&broker->orders) == pending)
        send_first(broker);
}

void orders_release(struct broker *broker, const char *id, order_answered *then, void *data)
{
    struct order release = {ORDER_RELEASE};
    (void)snprintf(release.container, sizeof release.container, "%s", id);
    orders_send(broker, &release, then, data);
}
