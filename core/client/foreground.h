/* A client's part while its command runs: it relays the streams, the signals and the window's
 * size. */
#ifndef CH_CORE_FOREGROUND_H
#define CH_CORE_FOREGROUND_H

#include "monitor/protocol.h"

enum foreground_streams {
    FOREGROUND_NONE,
    FOREGROUND_PIPES,
    FOREGROUND_TERMINAL,
};

/* Asks the monitor to run the command that `body` describes, and serves it until it has ended.
 * Gives 1 and the exit code that the monitor reported, 0 if the monitor has gone, or -1. */
int foreground_run(int monitor, cJSON *body, enum foreground_streams streams, int *exit_code,
                   ch_error *err);

#endif
