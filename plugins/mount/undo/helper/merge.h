/*
 * Makes a set of changes in folders that may have changed in other ways. A path is changed only
 * while it is as the change expects, and by one rename, so a merge that was cut short can be run
 * again.
 */
#ifndef UNDO_MERGE_H
#define UNDO_MERGE_H

#include "mount/undo/helper/changes.h"
#include "mount/undo/helper/scope.h"

typedef struct merge {
    const scope *scope;
    const manifest *now;    /* a fresh scan, whose widened modes are not put back yet */
    const char *draft_name; /* for a file that is being written; the same at each try */
    const char *work;       /* for the progress line */
    /* These are for undoing, and otherwise NULL. */
    const manifest *wanted;    /* in which hard links are looked up */
    const char *wanted_suffix; /* on a conflict, the wanted version is written with this suffix */
    const char *aside_suffix;  /* what no snapshot could hold is renamed, and not replaced */

    /* The results. The lists hold lines for the user. */
    size_t made;
    ch_strvec conflicts, failures, left_out;
} merge;

#define AUTO_MERGE CH_CLEANUP(merge_free)

/* Fails only if the disk is full. The caller ends with access_finish(). */
int merge_run(merge *job, const change_set *changes, ch_error *err);
void merge_free(merge *job);

#endif
