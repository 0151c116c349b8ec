/* Changing a sandbox that runs on this kernel, whichever runtime made it. */
#ifndef CH_ENGINE_LIVE_H
#define CH_ENGINE_LIVE_H

#include "util/strvec.h"

/* The processes that we stopped, parents first. Start it as {0}. */
struct paused {
    pid_t *pids;
    size_t count;
};

/* Stops the guest and all its descendants, or lets them go on. It needs no cgroup and no engine, so
 * it takes hold at once. */
int live_pause(struct paused *paused, pid_t guest, bool pause, ch_error *err);
void paused_free(struct paused *paused);

/* The runtime's `cover`, where the user is root or owns the sandbox's namespaces. */
int live_cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *mount,
               ch_error *err);
/* Adds the words for the program `remount` that follow its SOURCE: see remount.c. */
int live_describe_cover(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                        ch_strvec *argv, ch_error *err);

#endif
