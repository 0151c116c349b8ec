/*
 * A snapshot's git index may hold the skip-worktree marks that hide tracked files during a run. So
 * the records of those marks (see common/git/marks.h) are saved with it, and put back before an
 * undo, after which the plugin clears the marks as it would after a run.
 */
#ifndef UNDO_MARKS_H
#define UNDO_MARKS_H

#include "util/strvec.h"

/* Saves the records of the repositories in these roots. */
int marks_save(const char *records, const ch_strvec *roots, const char *snapshot, ch_error *err);
int marks_restore(const char *records, const char *snapshot, ch_error *err);

#endif
