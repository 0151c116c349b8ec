/* Serves the forwarded ports. It accepts each connection, connects to the other side, and passes
 * both sockets to the helper program ports-relay. */
#ifndef CH_PORTS_SERVE_H
#define CH_PORTS_SERVE_H

#include "util/base.h"

enum {
    PORTS_LIMIT = 256
};

struct ports {
    struct open_port {
        ch_gate gate;
        int listener; /* -1 for a --host-port until the sandbox is running */
    } open[PORTS_LIMIT];
    size_t count;
    ch_sandbox *sandbox;
    pid_t relay;  /* 0 if there is none */
    int to_relay; /* the socket over which connections are passed to the relay */
};

static inline bool ports_serves(const ch_gate *gate)
{
    return gate->use == CH_GATE_HOST_PORT || gate->use == CH_GATE_PUBLISH;
}

int ports_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int ports_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
/* Opens one more port in the running sandbox. A failure changes nothing. */
int ports_open(const ch_host *host, const ch_gate *gate, ch_error *err);
int ports_stop(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
