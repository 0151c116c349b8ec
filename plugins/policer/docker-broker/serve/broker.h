/* What the parts of the broker's program share. */
#ifndef CH_BROKER_BROKER_H
#define CH_BROKER_BROKER_H

#include "../judge/endpoints.h"
#include "../protocol.h"
#include "common/http/relay.h"

#include <sys/queue.h>

enum {
    ANSWER_LIMIT = 64 << 20 /* of what the engine says, where we read it whole */
};

struct broker {
    struct session session;
    const char *folder;
    http_relay *relay;
    int gate; /* the sandbox's listener, not served until the engine has given its version */
    const char *engine; /* the path of its socket */
    struct event_base *base;
    int log;
    size_t calls; /* to the engine, under way */
    /* Calls that create networks, which go one at a time; the first has been sent. */
    struct call *queue;
    bool used;                /* USED_FILE has been made */
    bool ending;              /* the plugin has closed the channel */
    cJSON *reserved_gateways; /* an object of the keys that requests under way have been given */
    ch_strvec started;        /* containers that may start only once, and have */

    struct event *channel;
    STAILQ_HEAD(, pending_order) orders;
    LIST_HEAD(, gate) gates;
    LIST_HEAD(, forwarding) forwardings;
    /* A counter that orders container starts against sweeps, and also picks ports. */
    uint64_t clock;
};

/* engine.c: requests of our own. `then` takes the JSON, which may be NULL; for a HEAD it is what
 * the engine says of the path. Where the engine gives no answer, the status is 502. */
typedef void engine_answered(int status, cJSON *json, void *data);
void engine_call(struct broker *broker, const char *method, const char *target, const char *body,
                 engine_answered *then, void *data);
/* Runs the event loop until no call is under way. */
void engine_settle(struct broker *broker);

/* orders.c: the channel to the plugin. `then` takes the descriptor; `failure` is NULL or the cause.
 * When the channel closes, `ending` is set. */
typedef void order_answered(int fd, const char *failure, void *data);
void orders_open(struct broker *broker);
void orders_send(struct broker *broker, const struct order *order, order_answered *then,
                 void *data);
void orders_release(struct broker *broker, const char *id, order_answered *then, void *data);

/* gates.c: the ports of the sandbox that lead to its containers. */
typedef void gates_ready(const char *failure, void *data);
/* Opens a gate for each pair in the text of a LABEL_PORTS. No sweep closes them before
 * gates_started(), nor afterwards while the container runs. */
void gates_open(struct broker *broker, const char *container, const char *ports, gates_ready *then,
                void *data);
void gates_started(struct broker *broker, const char *container);
/* Shuts the gates of containers that do not run. `then` may be NULL. */
void gates_sweep(struct broker *broker, gates_ready *then, void *data);
/* The sandbox's port for the container's gate number `index`, or 0 if that is not open. */
unsigned gates_port(const struct broker *broker, const char *container, size_t index);
void gates_free(struct broker *broker);

struct port_pair {
    unsigned inner, outer;
};
/* Takes the next pair from the text of a LABEL_PORTS. */
bool next_port_pair(const char **ports, struct port_pair *pair);

/* forwardings.c: takes a connection, and joins it to a port of the container. */
void forwarding_open(struct broker *broker, int fd, const char *container, unsigned port);
void forwardings_free(struct broker *broker);

/* gateways.c. `reserved` starts as NULL, and is for gateway_unreserve() when the request ends. */
void gateway_ask(struct broker *broker, const struct fact *question, char **reserved,
                 engine_answered *then, void *data);
void gateway_unreserve(struct broker *broker, char **reserved);

/* answers.c: removes from the engine's response what is not the sandbox's, and shows its gates as
 * published ports. */
void rewrite_answer(const struct broker *broker, enum answer kind, cJSON *json);

/* exchanges.c */
extern const http_hooks broker_hooks;

/* cleanup.c: removes all that carries the run's ID. */
int clean_up(struct broker *broker, ch_error *err);

#endif
