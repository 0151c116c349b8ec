/* Moves the content of Git LFS files between a project and its clone, without running git-lfs. */
#ifndef CH_CLONE_LFS_H
#define CH_CLONE_LFS_H

#include "common/clone/store.h"

/* Copies into the clone at `tree` what the project has of the files in these commits, which are
 * given one a line. */
int lfs_send(const branch *item, const char *tree, const char *commits, ch_error *err);
/* Copies into the project each object that it lacks. Gives 0, or 1 if the clone also holds files
 * whose content does not match their name, or -1. */
int lfs_receive(const branch *item, ch_error *err);

#endif
