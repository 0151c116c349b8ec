/* The files of a git dir depend on each other. If the user has used git since a run, restoring each
 * file separately could lose their new commits. This adjusts an undo's changes so that those
 * commits are kept. */
#ifndef UNDO_GIT_UNDO_H
#define UNDO_GIT_UNDO_H

#include "mount/undo/helper/changes.h"

typedef struct git_undo {
    const manifest *before, *after; /* the project before and after the run */
    manifest *now; /* the project now; it also owns any nodes that git_undo_adjust() creates */
    bool partial;  /* only some paths are taken back */
} git_undo;

/* Edits `changes`, which must be those that turn `after` back into `before`. */
int git_undo_adjust(const git_undo *undo, change_set *changes, ch_error *err);

#endif
