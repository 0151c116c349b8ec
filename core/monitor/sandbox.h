/* One sandbox, from its launch to its end. */
#ifndef CH_CORE_SANDBOX_H
#define CH_CORE_SANDBOX_H

#include "link/link.h"
#include "loader/loader.h"

struct ch_sandbox {
    ch_plan *plan;
    const struct plugin *runtime;
    const char *architecture;
    struct link *link;
    enum link_state state;
    bool streams;           /* the link runs over one of the engine's streams */
    pid_t pid;              /* the runtime's child, until it has ended */
    pid_t stream_pid;       /* the runtime's child that carries that stream, or 0 */
    int64_t link_deadline;  /* by when it must have ended, now that its stream is closed; or 0 */
    ch_variable *variables; /* the plan's, as an array */
    int exit_code;
    bool launched;
    bool paused;
};

/* Adds the guest to the plan, and freezes it. Close the sandbox even if this fails. */
int sandbox_open(ch_plan *plan, const struct plugin *runtime, ch_sandbox **sandbox, ch_error *err);
/* Returns once the guest is up. */
int sandbox_launch(ch_sandbox *sandbox, const int streams[3], bool terminal, ch_error *err);
/* The plan's command, with the guest's own streams, as the one that the sandbox ends with. */
struct link_command sandbox_planned_command(ch_sandbox *sandbox);
bool sandbox_has_ended(ch_sandbox *sandbox);
/* Waits for anything to happen, until the deadline if that is not 0. */
int sandbox_step(ch_sandbox *sandbox, int64_t deadline, ch_error *err);
/* Fails if the sandbox has outlived its link for too long. */
int sandbox_check_link(ch_sandbox *sandbox, ch_error *err);
/* For a side sandbox: start the plan's command, if it has one, and wait until it ends or a signal
 * arrives. */
int sandbox_run(ch_sandbox *sandbox, ch_error *err);
int sandbox_wait(ch_sandbox *sandbox, ch_error *err);
/* Ends it if it still runs. NULL is fine, and so is a second call. */
void sandbox_close(ch_sandbox *sandbox);
void sandbox_close_all(void);

#endif
