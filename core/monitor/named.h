/* The monitor of a named sandbox: it runs the commands of many clients, and outlives them. */
#ifndef CH_CORE_NAMED_H
#define CH_CORE_NAMED_H

#include "protocol.h"

struct named_start {
    const char *name;
    cJSON *record; /* written once the sandbox is up */
    int client;    /* the one that forked the monitor; it is taken over */
    int progress;  /* a terminal for the slow steps to write to, or -1 */
    /* An --exec is starting the sandbox, and the plan includes the agent only so that it can join
     * later. If that plan cannot be prepared, the monitor exits without a message, and the client
     * starts another monitor without the agent. */
    bool agent_optional;
};

/* The monitor's exit code in that case. */
enum {
    EXIT_AGENT_NOT_READY = 3
};

/* Runs in the forked monitor, which holds the sandbox's lock. Gives its exit code. */
int named_monitor(ch_plan *plan, const struct named_start *start);

#endif
