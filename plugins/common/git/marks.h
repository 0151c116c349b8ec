/* A hidden file looks empty to git in the sandbox, and `git commit -a` would commit it that way. So
 * its index entry is marked skip-worktree while the run lasts.
 *
 * Before they are set, the marks are listed in a record file, one for each repository. Each run
 * that needs them holds a shared lock on that file, and the last run to end clears them. If it is
 * killed or cannot write, the next run clears them. */
#ifndef CH_GIT_MARKS_H
#define CH_GIT_MARKS_H

#include "util/strvec.h"

/* The folder of the records. A record is the path of a git dir and then its marked paths, each
 * ending in NUL. Later runs may append more in the same form. */
char *git_marks_folder(const ch_host *host);
/* Gives a descriptor for the repository's record, or -1. Its marks stay while that is open. */
int git_marks_hold(const ch_host *host, const char *git_dir, ch_error *err);
/* Records and marks the index entries at or below these paths, and warns if there are any. */
int git_marks_set(const ch_host *host, int record, const char *git_dir, const ch_strvec *paths,
                  ch_error *err);
/* Clears the marks of every record that no run holds. */
int git_marks_clear(const ch_host *host, ch_error *err);

#endif
