/* The monitor of a named sandbox: it runs the commands of many clients, and outlives them. */
#ifndef CH_CORE_NAMED_H
#define CH_CORE_NAMED_H

#include "protocol.h"

struct named_start {
    const char *name;
    cJSON *record; /* written once the sandbox is up */
    int client;    /* the one that forked the monitor; it is taken over */
    int progress;  /* a terminal for the slow steps to write to, or -1 */
    /* The plan has an agent that no command has asked for yet. If it cannot be prepared, the
     * monitor exits in silence, and the client starts another without it. */
    bool trial;
};

/* The exit code of a trial that could not be prepared. */
enum {
    EXIT_TRIAL_FAILED = 3
};

/* Runs in the forked monitor, which holds the sandbox's lock. Gives its exit code. */
int named_monitor(ch_plan *plan, const struct named_start *start);

#endif
