/* Decides which changes of a private copy may reach the project. */
#ifndef UNDO_SCREEN_H
#define UNDO_SCREEN_H

#include "mount/undo/helper/changes.h"

/*
 * Finds the changes from `base` to `end`, and gives a refusal to each that the sandbox could not
 * have made in the project itself. It clears the set-user-ID and set-group-ID bits in `end`. The
 * fields are:
 *
 *   protected=PATH   must not change, and no parent of it may become a symlink or file
 *   unsearched=PATH  could not be inspected, so no work tree at or below it may change
 *   writable=PATH    changes are allowed only at or below these paths
 */
void screen_changes(change_set *set, const manifest *base, manifest *end, const ch_strvec *fields);

#endif
