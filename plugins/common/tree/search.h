/* Finds the paths that match any of several patterns, in one walk of a folder. The patterns have
 * the syntax of common/git/glob.h. The walk follows no symlink, and "**" never enters a ".git"
 * folder. Where no pattern has a wildcard, it looks the names up and does not list the folder. */
#ifndef CH_TREE_SEARCH_H
#define CH_TREE_SEARCH_H

#include "util/base.h"

enum {
    TREE_DEPTH_LIMIT = 200,
    TREE_NAME_LIMIT = 5000000, /* names looked at in one search */
};

typedef enum tree_finding {
    TREE_MATCH,      /* a path that matches; nothing below it is searched */
    TREE_NO_FOLDER,  /* a symlink or file where a pattern literally names a parent folder */
    TREE_UNSEARCHED, /* a folder that is unreadable or too deep, and may hold a match */
} tree_finding;

/* Called for each finding. `path` is relative to the root, and `pattern` is an index into
 * `patterns`. Returning -1 ends the search. */
typedef int tree_visitor(void *data, tree_finding finding, const char *path, size_t pattern,
                         ch_error *err);

typedef struct tree_search {
    const char *root;            /* the folder or file to search; its path has no symlinks */
    const char *known_as;        /* the root's path when it is matched against the patterns */
    const char *const *patterns; /* absolute */
    tree_visitor *visit;
    void *data;
} tree_search;

int tree_run_search(const tree_search *search, ch_error *err);

#endif
