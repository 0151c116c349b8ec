/* The monitor of a plain run: one command for one client, which ends when the command or the client
 * does. */
#ifndef CH_CORE_PLAIN_H
#define CH_CORE_PLAIN_H

#include "util/base.h"

/* Who carries the user's standard streams. */
enum plain_streams {
    PLAIN_BY_RUNTIME,
    PLAIN_PIPES_BY_CLIENT, /* some of them are a terminal, which no runtime is given */
    PLAIN_TERMINAL_BY_CLIENT,
    PLAIN_TERMINAL_BY_RUNTIME, /* as a runtime of ABI 1.0 expects */
};

/* Runs in the forked monitor, and gives its exit code. It takes over `client`. */
int plain_monitor(ch_plan *plan, int client, enum plain_streams streams);

#endif
