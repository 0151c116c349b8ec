/*
 * The files of a git dir depend on each other, so once the user has used git after a run, taking
 * back each file by itself could lose their commits. This rewrites an undo's changes to keep them.
 */
#ifndef UNDO_GIT_UNDO_H
#define UNDO_GIT_UNDO_H

#include "mount/undo/helper/changes.h"

typedef struct git_undo {
    const manifest *before, *after;
    manifest *now; /* also owns the nodes that this makes */
    bool partial;  /* only some paths are taken back */
} git_undo;

/* `changes` lead from `after` to `before`. */
int git_undo_adjust(const git_undo *undo, change_set *changes, ch_error *err);

#endif
