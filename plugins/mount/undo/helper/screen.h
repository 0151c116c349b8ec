/* Decides which changes of a private copy may reach the project. */
#ifndef UNDO_SCREEN_H
#define UNDO_SCREEN_H

#include "mount/undo/helper/changes.h"

/*
 * Finds the changes from `base` to `end`, and gives a refusal to each that a live mount would not
 * have allowed. It clears the set-user-ID and set-group-ID bits in `end`. The fields are:
 *
 *   protected=PATH   must not change, nor be reached by a new way
 *   unsearched=PATH  what its repositories protect is unknown, so nothing in them may change
 *   writable=PATH    only changes at or below these pass
 */
void screen_changes(change_set *set, const manifest *base, manifest *end, const ch_strvec *fields);

#endif
