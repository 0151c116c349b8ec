/* While a tracked file is hidden, its entry in git's index is marked skip-worktree (see
 * common/git/marks.h). A snapshot may capture the index with those marks set, and an undo would
 * bring them back. So each snapshot also saves the records that list the marks. An undo restores
 * the records, and the plugin then clears the marks as it does after a run. */
#ifndef UNDO_MARKS_H
#define UNDO_MARKS_H

#include "util/strvec.h"

/* Copies the records for the repositories in `roots` from the folder `records` into the snapshot's
 * folder. marks_restore() copies them back. */
int marks_save(const char *records, const ch_strvec *roots, const char *snapshot, ch_error *err);
int marks_restore(const char *records, const char *snapshot, ch_error *err);

#endif
