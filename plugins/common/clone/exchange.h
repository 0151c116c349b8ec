/* Moves commits between a clone and its project. Git sees the clone only inside a side sandbox. */
#ifndef CH_CLONE_EXCHANGE_H
#define CH_CLONE_EXCHANGE_H

#include "common/clone/store.h"

enum {
    EXCHANGE_NO_GIT = 1
};

/* Delivers the clone's new commits, Git LFS files and upstream, and records what other work it
 * holds as RECORD_KEPT. With `last_time`, it also delivers again what the project has dropped
 * since. Gives 0, -1, or EXCHANGE_NO_GIT, with the error filled, if the sandbox has no git. */
int exchange_collect(const ch_host *host, const branch *item, bool last_time, ch_error *err);
/* Passes a new clone's files through their filters. Call it before each run, once RECORD_IMAGE is
 * set.
 */
int exchange_prepare(const ch_host *host, const branch *item, ch_error *err);
/* Brings in the commits that the user has added to the branch, if there are any. */
int exchange_catch_up(const ch_host *host, const branch *item, const ch_strvec *refs,
                      ch_error *err);

#endif
