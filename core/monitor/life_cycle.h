/* The monitor's life cycle: the plugins' steps from `prefetch` to `stop`, around one sandbox. */
#ifndef CH_CORE_LIFE_CYCLE_H
#define CH_CORE_LIFE_CYCLE_H

#include "sandbox.h"

/* The exit code when copilot_here itself fails. `docker run` and env(1) use the same one. */
enum {
    EXIT_OURS = 125
};

/*
 * Forks the monitor. As with fork(), `*monitor` is 0 in the child. `*connection` is this process's
 * end of a socket between the two. Until it has called life_cycle_start() the monitor stays in the
 * terminal's process group, so that plugins can ask questions and Ctrl-C reaches their programs. It
 * gives up if the client dies meanwhile.
 */
int life_cycle_fork(pid_t *monitor, int *connection, ch_error *err);
/* Does the slow work, and freezes the plan. Call life_cycle_stop() even if this fails. */
int life_cycle_prepare(ch_plan *plan, ch_sandbox **sandbox, ch_error *err);
/* Starts the helper programs and the sandbox, and opens the gates. With `terminal` the runtime is
 * asked to relay the first two of the streams as a terminal. */
int life_cycle_start(ch_sandbox *sandbox, const int streams[3], bool terminal, ch_error *err);
/* Lets the plugins stop, after the sandbox was closed. `result` is the exit code so far, or -1
 * with an error to show, unless `err` is NULL. Gives the monitor's exit code. */
int life_cycle_stop(const ch_plan *plan, int result, const ch_error *err);

#endif
