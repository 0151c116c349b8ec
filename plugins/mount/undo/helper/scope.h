/*
 * Which files a scan takes in. It is read from these fields:
 *
 *   root=PATH      a folder to cover; the first is the project
 *   copy=PATH      for each root in turn, its private copy
 *   hidden=PATH    a path that is hidden in the sandbox
 *   mounted=PATH   a path of the private copy that another mount lies over
 *   hide=PATTERN   an absolute pattern of the rules for hiding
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

void scope_read(scope *result, const ch_strvec *fields, bool in_copy);
void scope_free(scope *item);
const char *scope_location(const scope *item, const char *root);
/* Gives an entry the type that says why it is left out, if it is. `path` is absolute. */
void scope_judge(const scope *item, const char *path, node *entry);
/* Whether a path below a root is hidden, or lies in a hidden folder. */
bool scope_hides(const scope *item, const char *root, const char *relative);

#endif
