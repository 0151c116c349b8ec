/* Where the host's paths show in a sandbox, and the other way round. */
#ifndef CH_TREE_MOUNTS_H
#define CH_TREE_MOUNTS_H

#include "util/base.h"

/* The parts of the current folder's repository that lie outside that folder. */
#define TREE_ROLE_REPOSITORY "repository"

/* Whether the mount brings the user's own files or a copy of them, and not a program or a cache. */
bool tree_is_users(const ch_mount *mount);
/* Whether it brings the very files that the host's programs use, which need full protection. */
bool tree_is_live(const ch_mount *mount);
/* Whether the user chose its source, by a setting or by starting there, and not a plugin. */
bool tree_is_asked_for(const ch_mount *mount);
/* Where the host's path shows through this mount, for the caller to free. NULL if it is outside,
 * or if a deeper mount lies over it. */
char *tree_target_through(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                          const char *path);
/* The host's file that lies under the mount, for the caller to free, and the mount that has it.
 * NULL if the mount is in no other. */
char *tree_path_under(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                      const ch_mount **holder);

#endif
