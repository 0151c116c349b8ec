/* The parts of the guard plugin, which hides paths and keeps them hidden during a run. */
#ifndef CH_GUARD_H
#define CH_GUARD_H

#include "common/tree/mounts.h"
#include "common/tree/watch.h"
#include "util/strvec.h"

typedef struct guard_state {
    ch_strvec hidden; /* the host's files and folders under the hidden mounts */
    int *records;     /* locked files that list our skip-worktree marks; see common/git/marks.h */
    size_t record_count;
    struct watched_mount *watched; /* see watcher.c */
    size_t watched_count;
    tree_watch watch;
    ch_sandbox *sandbox;
} guard_state;

/* hide.c: adds a hidden mount wherever the sandbox would see what a ch_hide matches. */
int hide_expand(const ch_host *host, ch_plan *plan, ch_error *err);

/* tracked.c: stops git in the sandbox from seeing a hidden file as emptied or as new. */
int tracked_mark(const ch_host *host, ch_plan *plan, ch_error *err);
/* Clears the skip-worktree marks of this run and of earlier ones, unless a running sandbox still
 * needs them. */
int tracked_unmark(const ch_host *host, ch_error *err);

/* watcher.c: mounts over a hidden or read-only file again when the host replaces it. */
int watcher_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int watcher_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
void watcher_stop(const ch_host *host);

/* history.c: warns about hidden files that are in git's history, if that goes to another
 * machine. */
int history_warn(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
