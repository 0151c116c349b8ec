/* Classifies a plan's mounts, and translates between paths on the host and in the sandbox. */
#ifndef CH_TREE_MOUNTS_H
#define CH_TREE_MOUNTS_H

#include "util/base.h"

/* The role of a mount that holds a part of the current folder's repository, such as its git dir,
 * which lies outside that folder. */
#define TREE_ROLE_REPOSITORY "repository"

/* Whether the mount brings the user's own files or a copy of them, and not a program or a cache. */
bool tree_is_users(const ch_mount *mount);
/* Whether the mount is "live": it holds the user's real files and not a copy. Programs on the host
 * use those files, so they need full protection. */
bool tree_is_live(const ch_mount *mount);
/* Whether the user chose the mount's source, with a setting or by starting in that folder. It is
 * false for a mount that a plugin adds for its own purposes. */
bool tree_is_asked_for(const ch_mount *mount);
/* Returns the sandbox path at which the host's `path` appears through this mount, for the caller to
 * free. Returns NULL if the path is outside the mount's source, or if a deeper mount masks it. */
char *tree_target_through(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                          const char *path);
/* For a mount nested in another, returns the host path of its mount point, for the caller to free,
 * and sets `holder` to the outer mount. Returns NULL if the mount is not nested. */
char *tree_path_under(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                      const ch_mount **holder);

#endif
