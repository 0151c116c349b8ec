/* Describes a sandbox's root file system (a tree) on disk, for the start program to mount. */
#ifndef CH_KERNEL_TREE_H
#define CH_KERNEL_TREE_H

#include "common/sandbox/system.h"
#include "util/strbuf.h"

struct tree {
    char *folder;
    char *skeleton;
    ch_strbuf mounts;
};

#define AUTO_TREE CH_CLEANUP(tree_free)

/* Makes the tree's folder in the place, with the folders and files that every root needs. The root
 * is the folder `image`, or if that is NULL has the symlinks of the host's `system`. */
int tree_begin(struct tree *tree, const ch_place *place, const char *name, const char *image,
               const struct system *system, bool online, ch_error *err);
/* Adds a mount that is not inside another one. `access` is as in common/engine/mount_list.h. */
int tree_add(struct tree *tree, const char *access, const char *source, const char *target,
             ch_error *err);
/* Writes a list of strings, each with its NUL, to a path of the skeleton. */
int tree_write_strings(const char *skeleton, const char *path, const char *const *strings,
                       ch_error *err);
/* Saves the list of mounts. */
int tree_finish(const struct tree *tree, ch_error *err);
void tree_free(struct tree *tree);

#endif
