/* One sandbox, from its launch to its end. */
#ifndef CH_CORE_SANDBOX_H
#define CH_CORE_SANDBOX_H

#include "link/link.h"
#include "loader/loader.h"

struct ch_sandbox {
    ch_plan *plan;
    const struct plugin *runtime;
    struct link *link;
    enum link_state state;
    bool streams; /* the link runs over one of the engine's streams */
    pid_t pid;    /* the runtime's child, until it has ended */
    pid_t stream_pid;
    int exit_code;
    bool launched;
    bool paused;
};

/* Adds the guest to the plan, and freezes it. Close the sandbox even if this fails. */
int sandbox_open(ch_plan *plan, const struct plugin *runtime, ch_sandbox **sandbox, ch_error *err);
/* Returns once the guest is up. */
int sandbox_launch(ch_sandbox *sandbox, const int streams[3], bool terminal, ch_error *err);
/* Starts the plan's command, if it has one. */
int sandbox_run(ch_sandbox *sandbox, ch_error *err);
/* Waits for its end. The main sandbox is passed our signals; a side one gives up at the first. */
int sandbox_wait(ch_sandbox *sandbox, bool main, ch_error *err);
/* Ends it if it still runs. NULL is fine, and so is a second call. */
void sandbox_close(ch_sandbox *sandbox);
void sandbox_close_all(void);

#endif
