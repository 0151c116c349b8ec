#ifndef CH_GUARD_H
#define CH_GUARD_H

#include "common/tree/mounts.h"
#include "common/tree/watch.h"
#include "util/strvec.h"

typedef struct guard_state {
    ch_strvec hidden; /* the host's files and folders under the hidden mounts */
    int *records;     /* see common/git/marks.h */
    size_t record_count;
    struct watched_mount *watched; /* see watcher.c */
    size_t watched_count;
    tree_watch watch;
    ch_sandbox *sandbox;
} guard_state;

/* hide.c: adds a hidden mount wherever the sandbox would see what a ch_hide matches. */
int hide_expand(const ch_host *host, ch_plan *plan, ch_error *err);

/* tracked.c: keeps the sandbox's git from taking a hidden file for an emptied one. */
int tracked_mark(const ch_host *host, ch_plan *plan, ch_error *err);
/* Undoes that for this run, and for any earlier one, unless another still needs it. */
int tracked_unmark(const ch_host *host, ch_error *err);

/* watcher.c: mounts over a hidden or read-only file again when the host replaces it. */
int watcher_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int watcher_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
void watcher_stop(const ch_host *host);

/* history.c. Warns of hidden files that git's history would take to another machine. */
int history_warn(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
