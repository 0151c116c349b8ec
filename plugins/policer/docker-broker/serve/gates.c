/* Publishes containers' ports on the sandbox's loopback. A "gate" is one such listening port, and a
 * "sweep" closes the gates of containers that no longer run. */
#include "broker.h"
#include "util/tcp.h"
#include "util/text.h"

enum {
    GATE_LIMIT = 1024,
    /* Below the ports that Linux gives to outgoing connections. */
    FIRST_CHOSEN_PORT = 24000,
    CHOSEN_PORT_COUNT = 8000,
    CHOICE_TRIES = 32,
};

struct gate {
    LIST_ENTRY(gate) link;
    struct broker *broker;
    char *container;
    size_t index;
    struct port_pair ports;
    struct event *listener;
    /* The broker's clock when its container started; UINT64_MAX while it is starting. */
    uint64_t started;
};

/* The opening of one container's gates, one after another. */
struct opening {
    struct broker *broker;
    const char *container;
    const char *rest;
    size_t index;
    struct port_pair wanted;
    unsigned trying, tries; /* the sandbox's port that is being tried, and the failures so far */
    gates_ready *then;
    void *data;
};

struct sweep {
    struct broker *broker;
    uint64_t began;
    gates_ready *then;
    void *data;
};

bool next_port_pair(const char **ports, struct port_pair *pair)
{
    char *end = NULL;
    pair->inner = (unsigned)strtoul(*ports, &end, 10);
    if (*end != ':')
        return false;
    pair->outer = (unsigned)strtoul(end + 1, &end, 10);
    *ports = end;
    return true;
}

static struct gate *find_gate(const struct broker *broker, const char *container, size_t index)
{
    struct gate *gate = LIST_FIRST(&broker->gates);
    while (gate && (gate->index != index || !ch_equal(gate->container, container)))
        gate = LIST_NEXT(gate, link);
    return gate;
}

unsigned gates_port(const struct broker *broker, const char *container, size_t index)
{
    const struct gate *gate = find_gate(broker, container, index);
    return gate ? gate->ports.outer : 0;
}

static void on_connection(evutil_socket_t listener, CH_UNUSED short what, void *data)
{
    const struct gate *gate = data;
    int fd = ch_accept(listener);
    if (fd >= 0)
        forwarding_open(gate->broker, fd, gate->container, gate->ports.inner);
}

static void close_gate(struct gate *gate)
{
    CH_AUTO_FD int fd = event_get_fd(gate->listener);
    LIST_REMOVE(gate, link);
    event_free(gate->listener);
    free(gate->container);
    free(gate);
}

static void finish_opening(struct opening *opening, const char *failure)
{
    opening->then(failure, opening->data);
    free(opening);
}

static void open_next(const char *failure, void *data);
static void try_port(struct opening *opening);

static void on_listening(int fd, const char *failure, void *data)
{
    struct opening *opening = data;
    struct broker *broker = opening->broker;
    if (failure && !opening->wanted.outer && ++opening->tries < CHOICE_TRIES) {
        try_port(opening);
    } else if (failure) {
        CH_AUTO char *message =
            ch_format("cannot publish port %u in the sandbox: %s", opening->trying, failure);
        finish_opening(opening, message);
    } else {
        struct gate *gate = ch_alloc(sizeof *gate);
        *gate = (struct gate){
            .broker = broker,
            .container = ch_copy(opening->container),
            .index = opening->index++,
            .ports = {opening->wanted.inner, opening->trying},
            .listener = event_new(broker->base, fd, EV_READ | EV_PERSIST, on_connection, gate),
            .started = UINT64_MAX,
        };
        LIST_INSERT_HEAD(&broker->gates, gate, link);
        (void)event_add(gate->listener, NULL);
        open_next(NULL, opening);
    }
}

static void try_port(struct opening *opening)
{
    struct broker *broker = opening->broker;
    opening->trying = opening->wanted.outer
                          ? opening->wanted.outer
                          : FIRST_CHOSEN_PORT + (unsigned)(broker->clock++ % CHOSEN_PORT_COUNT);
    orders_send(broker, &(struct order){ORDER_LISTEN, opening->trying}, on_listening, opening);
}

static void open_next(const char *failure, void *data)
{
    struct opening *opening = data;
    size_t count = 0;
    for (struct gate *gate = LIST_FIRST(&opening->broker->gates); gate;
         gate = LIST_NEXT(gate, link))
        count++;
    if (count >= GATE_LIMIT)
        failure = "the sandbox's containers publish too many ports";
    while (!failure && next_port_pair(&opening->rest, &opening->wanted)) {
        struct gate *gate = find_gate(opening->broker, opening->container, opening->index);
        if (!gate) {
            opening->tries = 0;
            try_port(opening);
            return;
        }
        gate->started = UINT64_MAX;
        opening->index++;
    }
    finish_opening(opening, failure);
}

void gates_open(struct broker *broker, const char *container, const char *ports, gates_ready *then,
                void *data)
{
    struct opening *opening = ch_alloc(sizeof *opening);
    *opening = (struct opening){broker, container, ports, .then = then, .data = data};
    /* A container that has ended by itself may still hold the port. */
    gates_sweep(broker, open_next, opening);
}

void gates_started(struct broker *broker, const char *container)
{
    broker->clock++;
    for (struct gate *gate = LIST_FIRST(&broker->gates); gate; gate = LIST_NEXT(gate, link))
        if (ch_equal(gate->container, container))
            gate->started = broker->clock;
}

static bool is_listed(const cJSON *containers, const char *id)
{
    JSON_EACH (container, containers)
        if (ch_equal(TEXT(container, "Id"), id))
            return true;
    return false;
}

static void on_listed(int status, cJSON *running, void *data)
{
    CH_AUTO struct sweep *sweep = data;
    for (struct gate *gate = LIST_FIRST(&sweep->broker->gates), *next; gate; gate = next) {
        next = LIST_NEXT(gate, link);
        if (status != 200 || gate->started > sweep->began || is_listed(running, gate->container))
            continue;
        orders_release(sweep->broker, gate->container, NULL, NULL);
        close_gate(gate);
    }
    cJSON_Delete(running);
    if (sweep->then)
        sweep->then(NULL, sweep->data);
}

void gates_sweep(struct broker *broker, gates_ready *then, void *data)
{
    if (LIST_EMPTY(&broker->gates) || broker->ending) {
        if (then)
            then(NULL, data);
        return;
    }
    struct sweep *sweep = ch_alloc(sizeof *sweep);
    *sweep = (struct sweep){broker, broker->clock, then, data};
    engine_call(broker, "GET", "/containers/json", NULL, on_listed, sweep);
}

void gates_free(struct broker *broker)
{
    for (struct gate *gate = LIST_FIRST(&broker->gates), *next; gate; gate = next) {
        next = LIST_NEXT(gate, link);
        close_gate(gate);
    }
}
