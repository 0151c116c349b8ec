/* Running a command in a named sandbox that is up. */
#ifndef CH_CORE_JOIN_H
#define CH_CORE_JOIN_H

#include "util/base.h"

enum join_outcome {
    JOIN_FAILED = -1,
    JOIN_DONE,
    JOIN_AGAIN, /* the sandbox has stopped, or is stopping, so start it */
};

/* How the client came to the monitor. */
enum join_role {
    JOIN_LATER,                /* the sandbox was already running */
    JOIN_AS_STARTER,           /* the monitor runs this client's own plan */
    JOIN_AS_STARTER_WITH_AGENT /* the monitor has its own plan; see named_start */
};

/* Checks the plan against the running sandbox, adds its ports, and runs its command. */
enum join_outcome join_sandbox(int monitor, ch_plan *plan, enum join_role role, int *exit_code,
                               ch_error *err);

#endif
