/* Applies a set of changes to folders that the user may have changed too. A path is changed only if
 * it still matches the change's `from` side; otherwise that is a conflict. Each file is written
 * under a temporary name and then renamed, so an interrupted merge can safely be run again. */
#ifndef UNDO_MERGE_H
#define UNDO_MERGE_H

#include "mount/undo/helper/changes.h"
#include "mount/undo/helper/scope.h"

/* A merge writes each file under a temporary name that starts with this. */
#define DRAFT_PREFIX ".copilot_here-"

typedef struct merge {
    const scope *scope;
    const manifest *now; /* a fresh scan; call access_restore_modes() only after the merge */
    const char *token;   /* an ID for the temporary name; the same in each attempt */
    const char *work;    /* the label of the progress line */
    /* These are for undoing, and otherwise NULL. */
    const manifest *wanted; /* the state to restore, for finding its hard links */
    /* On a conflict the user's file is kept, and the version to restore is written beside it with
     * this suffix. */
    const char *wanted_suffix;
    /* A file that snapshots leave out could not be brought back, so it is renamed with this suffix
     * instead of being overwritten. */
    const char *aside_suffix;

    /* The results. The lists hold lines for the user. */
    size_t made; /* the number of changes that were made */
    ch_strvec conflicts, failures, left_out;
} merge;

#define AUTO_MERGE CH_CLEANUP(merge_free)

/* Fails only if the disk is full; other errors are listed in `failures`. The caller must call
 * access_restore_modes() afterwards. */
int merge_run(merge *job, const change_set *changes, ch_error *err);
void merge_free(merge *job);

#endif
