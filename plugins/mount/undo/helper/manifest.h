/* A manifest describes some folders at one moment. docs/undo.md gives the format of its file. */
#ifndef UNDO_MANIFEST_H
#define UNDO_MANIFEST_H

#include "util/strbuf.h"
#include "util/strvec.h"

enum {
    HASH_SIZE = 32,
    DEPTH_LIMIT = 200,
};

/* These numbers are stored. */
typedef enum node_type {
    NODE_FILE,
    NODE_FOLDER,
    NODE_SYMLINK,
    NODE_FIFO,
    NODE_SPECIAL, /* a socket or a device */
    /* The rest were left out, each for its own reason. */
    NODE_SKIPPED,
    NODE_TOO_LARGE,
    NODE_UNREADABLE,
    NODE_TOO_DEEP,
    NODE_REPOSITORY, /* a ".git" that a private copy goes without */
    NODE_HIDDEN,
    NODE_MATCHES_HIDE_RULE, /* though the sandbox was not started with it hidden */
    NODE_TYPE_COUNT,
} node_type;

enum {
    NODE_RECENT = 1 << 0, /* changed so lately that another change could leave the same times */
    NODE_HARD_LINKED = 1 << 1, /* a file with several names */
    NODE_GIT_DIR = 1 << 2,
    NODE_IN_GIT_DIR = 1 << 3,
    NODE_PENDING = 1 << 4, /* during a scan: the content is still to be stored */
};

typedef struct node {
    /* What comes before `name` is stored as it lies in memory. */
    uint8_t type;
    uint8_t flags;
    uint16_t mode;
    uint32_t count; /* of children */
    uint64_t size;
    uint64_t inode;
    int64_t mtime, ctime;    /* in nanoseconds */
    uint8_t hash[HASH_SIZE]; /* of a file's content or a symlink's target */
    const char *name;
    struct node *children; /* sorted by name */
} node;

/* The children of `top` are the roots, which are named by their absolute paths. Start it as {0}. */
typedef struct manifest {
    node top;
    ch_strbuf bytes;  /* its encoding, once it was read or encoded */
    ch_strvec blocks; /* the memory of its nodes */
} manifest;

#define AUTO_MANIFEST CH_CLEANUP(manifest_free)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_CHILD(child, folder)                                                                  \
    for (node *child = (folder)->children; child && child < (folder)->children + (folder)->count;  \
         child++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Zeroed nodes that last as long as the manifest. */
node *manifest_new_nodes(manifest *tree, size_t count);
void manifest_free(manifest *tree);

/* Fill `bytes` from the nodes, and the nodes from `bytes`. Decoding refuses any name that could
 * lead out of its root. */
void manifest_encode(manifest *tree);
bool manifest_decode(manifest *tree);
/* Gives 1, or 0 if the file does not exist, or -1. */
int manifest_read(manifest *tree, const char *folder, const char *name, ch_error *err);
int manifest_write(manifest *tree, const char *folder, const char *name, ch_error *err);

/* A NULL node stands for a path that does not exist. */
const node *node_child(const node *folder, const char *name);
const node *node_at(const node *folder, const char *relative);
bool node_is(const node *item, node_type type);
bool node_is_left_out(const node *item);
bool node_is_hidden(const node *item);
/* Why it was left out, in a few words for the user; NULL if it was not. */
const char *node_reason(const node *item);
bool node_has_content(const node *item);
/* Compares type, mode and content, but not the children of folders. */
bool node_same(const node *left, const node *right);
/* For qsort() and bsearch(). */
int node_compare_names(const void *left, const void *right);

/* Steps through the children of two folders together, by name. */
typedef struct node_pair {
    const node *folders[2];
    uint32_t next[2];
    const node *left, *right;
} node_pair;

bool node_pair_next(node_pair *pair);

#endif
