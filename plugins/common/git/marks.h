/*
 * To git, a hidden file has been emptied, and the next `commit -a` would record that. So for the
 * length of the run its index entry is marked skip-worktree. The marks are written down first, in a
 * record for each repository. Every run that needs them holds a shared lock on that record, and the
 * last one out, clears them. If it is killed or cannot write, the next run does.
 */
#ifndef CH_GIT_MARKS_H
#define CH_GIT_MARKS_H

#include "util/strvec.h"

/* The folder of the records. A record holds a git dir and its entries, each with a final NUL, and
 * more of the same may be appended. */
char *git_marks_folder(const ch_host *host);
/* Gives a descriptor for the repository's record, or -1. Its marks stay while that is open. */
int git_marks_hold(const ch_host *host, const char *git_dir, ch_error *err);
/* Records and marks the index entries at or below these paths, and warns if there are any. */
int git_marks_set(const ch_host *host, int record, const char *git_dir, const ch_strvec *paths,
                  ch_error *err);
/* Clears the marks of every record that no run holds. */
int git_marks_clear(const ch_host *host, ch_error *err);

#endif
