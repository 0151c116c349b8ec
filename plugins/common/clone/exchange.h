/* Moves commits between a clone and its project. The clone is not trusted, so git runs in it only
 * inside a side sandbox. */
#ifndef CH_CLONE_EXCHANGE_H
#define CH_CLONE_EXCHANGE_H

#include "common/clone/store.h"

enum {
    EXCHANGE_NO_GIT = 1
};

/* Copies the clone's new commits, Git LFS files and upstream setting to the project, and describes
 * any other work in the clone in RECORD_KEPT. `last_time` is for a clone that is about to be
 * removed: commits that the project has since dropped are then delivered again.
 *
 * Returns 0 or -1, or EXCHANGE_NO_GIT with `err` filled if the sandbox has no git. */
int exchange_collect(const ch_host *host, const branch *item, bool last_time, ch_error *err);
/* Runs the smudge filters, such as Git LFS, on a new clone's files. Call it before each run, after
 * setting RECORD_IMAGE. */
int exchange_prepare(const ch_host *host, const branch *item, ch_error *err);
/* Gives the clone any commits that the user has added to the branch in the project. */
int exchange_catch_up(const ch_host *host, const branch *item, const ch_strvec *refs,
                      ch_error *err);

#endif
