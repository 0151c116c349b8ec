/* Moves the content of Git LFS files between a project and its clone, without running git-lfs. */
#ifndef CH_CLONE_LFS_H
#define CH_CLONE_LFS_H

#include "common/clone/store.h"

/* Copies the LFS objects that these commits refer to from the project into the clone at `tree`.
 * `commits` has one ID on each line. Objects that the project lacks are skipped. */
int lfs_send(const branch *item, const char *tree, const char *commits, ch_error *err);
/* Copies into the project each object that it lacks. Gives 0, or 1 if the clone also holds files
 * whose content does not match their name, or -1. */
int lfs_receive(const branch *item, ch_error *err);

#endif
