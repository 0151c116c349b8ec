/*
 * Finds what matches any of several patterns in one walk of a folder. The patterns are those of
 * common/git/glob.h. The walk follows no link, lists no folder whose names it knows already, and
 * lets "**" pass through no ".git".
 */
#ifndef CH_TREE_SEARCH_H
#define CH_TREE_SEARCH_H

#include "util/base.h"

enum {
    TREE_DEPTH_LIMIT = 200,
    TREE_NAME_LIMIT = 5000000, /* names looked at in one search */
};

typedef enum tree_finding {
    TREE_MATCH,      /* nothing below it is searched */
    TREE_NO_FOLDER,  /* a link or file where the pattern spells out a folder's name */
    TREE_UNSEARCHED, /* a folder that is closed to us or too deep, and may hold a match */
} tree_finding;

/* `path` is relative to the root, and `pattern` is an index. A failure ends the search. */
typedef int tree_visitor(void *data, tree_finding finding, const char *path, size_t pattern,
                         ch_error *err);

typedef struct tree_search {
    const char *root;            /* a resolved folder or file */
    const char *known_as;        /* the path by which the patterns know the root */
    const char *const *patterns; /* absolute */
    tree_visitor *visit;
    void *data;
} tree_search;

int tree_run_search(const tree_search *search, ch_error *err);

#endif
