/*
 * A scope says which files a scan includes. It is read from these fields:
 *
 *   root=PATH      a folder to cover; the first is the project
 *   copy=PATH      for each root in turn, its private copy
 *   hidden=PATH    a path that is hidden in the sandbox
 *   mounted=PATH   a path of the private copy that is a mount point, and so is ignored
 *   hide=PATTERN   a rule for hiding, as an absolute glob pattern
 *   skip=PATTERN   leaves out what matches at any depth
 *   max_file=SIZE  leaves out larger files
 *   without_git=1  leaves out each ".git"
 */
#ifndef UNDO_SCOPE_H
#define UNDO_SCOPE_H

#include "mount/undo/helper/manifest.h"

#define SCOPE_KEYS "root", "hidden", "hide", "skip", "max_file", "without_git"

typedef struct scope {
    ch_strvec roots;
    ch_strvec locations;  /* where each root's files are: the root itself, or its copy */
    ch_strvec hidden;     /* sorted */
    ch_strvec hide_paths; /* the rules without wildcards, sorted */
    ch_strvec hide_globs; /* the other rules */
    ch_strvec skip_globs;
    uint64_t max_file; /* 0 is no limit */
    bool without_git;
} scope;

#define AUTO_SCOPE CH_CLEANUP(scope_free)

/* With `in_copy`, the scope is for scanning the private copies, and not the roots themselves. */
void scope_read(scope *result, const ch_strvec *fields, bool in_copy);
void scope_free(scope *item);
const char *scope_location(const scope *item, const char *root);
/* If the entry must be left out, sets its type to the reason, such as NODE_HIDDEN or NODE_SKIPPED.
 * `path` is the entry's absolute path. */
void scope_mark_left_out(const scope *item, const char *path, node *entry);
/* Whether a path below a root is hidden, or lies in a hidden folder. */
bool scope_hides(const scope *item, const char *root, const char *relative);

#endif
