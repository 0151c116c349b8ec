/* Serves the gates: takes each call, dials the other side, and hands both to ports-relay. */
#ifndef CH_PORTS_SERVE_H
#define CH_PORTS_SERVE_H

#include "util/base.h"

struct ports {
    struct door {
        const ch_gate *gate;
        int listener;
    } * doors;
    size_t count;
    ch_sandbox *sandbox;
    pid_t relay; /* 0 if there is none */
    int to_relay;
};

static inline bool ports_serves(const ch_gate *gate)
{
    return gate->use == CH_GATE_HOST_PORT || gate->use == CH_GATE_PUBLISH;
}

int ports_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int ports_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
int ports_stop(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
