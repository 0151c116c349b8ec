/* Formats a set of changes as a summary, a list, JSON or the input for a patch. */
#ifndef UNDO_SHOW_H
#define UNDO_SHOW_H

#include "mount/undo/helper/changes.h"

typedef struct change_listing {
    const char *id;      /* the snapshot's number, or the review's name */
    const char *project; /* paths in JSON and in a patch start here */
    const manifest *from, *to;
    const change_set *changes;
} change_listing;

/* Such as "3 files (1 added, 2 modified) and 1 ref"; "" if nothing changed. */
char *show_summary(const change_listing *shown);
/* "added", "deleted", "modified" and so on. */
const char *show_status(const change *item);
/* Whether the list has a line for this change. It has none for most files in a git dir, nor for an
 * added or deleted folder whose contents are listed. */
bool show_is_listed(const change_set *changes, const change *item);
/* `format` is "list" or "json", which are printed, or "patch", for which the two sides of each
 * file are written to a/ and b/ in the folder `scratch`. */
int show_changes(const change_listing *shown, const char *format, const char *scratch,
                 ch_error *err);

#endif
