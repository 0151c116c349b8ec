/* A set of changes: what differs between two manifests, with each folder before its content. */
#ifndef UNDO_CHANGES_H
#define UNDO_CHANGES_H

#include "mount/undo/helper/manifest.h"

typedef struct change {
    const char *root;
    char *path;            /* below the root */
    const node *from, *to; /* NULL on the side where the path does not exist */
    /* If the path is in a git dir, this points to the part of `path` below the outermost one, such
     * as "refs/heads/main". It is "" for the git dir itself, and NULL outside any. */
    const char *in_git;
    const char *refusal; /* why the change must not be made, or NULL */
    bool conflicts;      /* the user has moved this ref too, perhaps in packed-refs */
    bool dropped;        /* changes_compact() will remove it */
} change;

/* Start it as {0}. Its nodes belong to the manifests. */
typedef struct change_set {
    change *items;
    size_t count, capacity;
} change_set;

#define AUTO_CHANGES CH_CLEANUP(changes_free)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_CHANGE(item, set)                                                                     \
    for (change *item = (set)->items; item && item < (set)->items + (set)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds the changes that turn `from` into `to`. Hidden paths are left out, except that a new path
 * which matches a rule for hiding is added with the refusal "hidden". */
void changes_find(change_set *set, const manifest *from, const manifest *to);
/* The same for two versions of a git dir. */
void changes_find_in_git_dir(change_set *set, const char *root, const char *path, const node *from,
                             const node *to);
/* Appends a copy of `item`. */
void changes_add(change_set *set, const change *item);
/* Removes the changes that are marked as dropped. */
void changes_compact(change_set *set);
void changes_free(change_set *set);

/* Keeps only the changes at these absolute paths and, unless `exactly`, below them. It also keeps
 * the creation or removal of their parent folders. An empty list keeps everything. Fails if one of
 * the paths has no change. */
int changes_select(change_set *set, const ch_strvec *paths, bool exactly, ch_error *err);

/* Whether `item` lies below the path of `folder`. */
bool change_is_below(const change *item, const change *folder);
/* The path of the change's git dir below its root, for the caller to free. */
char *change_git_dir(const change *item);
/* The first change after `item` that is not in the same git dir; it may be the set's end. */
change *changes_past_git_dir(const change_set *set, change *item);
/* The node that the manifest has at a path. */
const node *node_in(const manifest *tree, const char *root, const char *path);

#endif
