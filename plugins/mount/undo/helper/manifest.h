/* A manifest lists every file in some folders at one moment, as a tree of nodes with their metadata
 * and content hashes. docs/undo.md gives the format of its file. */
#ifndef UNDO_MANIFEST_H
#define UNDO_MANIFEST_H

#include "util/strbuf.h"
#include "util/strvec.h"

enum {
    HASH_SIZE = 32,
    DEPTH_LIMIT = 200,
};

/* These values are written to manifest files, so their order must not change. */
typedef enum node_type {
    NODE_FILE,
    NODE_FOLDER,
    NODE_SYMLINK,
    NODE_FIFO,
    NODE_SPECIAL, /* a socket or a device */
    /* The remaining types mark a path whose content was left out, and say why. */
    NODE_SKIPPED, /* it matches the setting snapshot.skip */
    NODE_TOO_LARGE,
    NODE_UNREADABLE,
    NODE_TOO_DEEP,
    NODE_REPOSITORY,        /* a ".git", which is not copied into a private copy */
    NODE_HIDDEN,            /* it was hidden when the sandbox started */
    NODE_MATCHES_HIDE_RULE, /* it was not hidden then, but matches a rule for hiding */
    NODE_TYPE_COUNT,
} node_type;

enum {
    /* It changed so shortly before the scan that a further change could have the same timestamps,
     * so the next scan must read it again. */
    NODE_RECENT = 1 << 0,
    NODE_HARD_LINKED = 1 << 1, /* a file with several names */
    NODE_GIT_DIR = 1 << 2,
    NODE_IN_GIT_DIR = 1 << 3,
    NODE_PENDING = 1 << 4, /* during a scan: the content is still to be stored */
};

typedef struct node {
    /* The fields before `name` are written to the file exactly as they are in memory. */
    uint8_t type; /* a node_type */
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

/* Allocates zeroed nodes, which manifest_free() frees. */
node *manifest_new_nodes(manifest *tree, size_t count);
void manifest_free(manifest *tree);

/* Encoding fills `bytes` from the nodes, and decoding does the reverse. Decoding returns false for
 * damaged bytes, and for any name that could lead out of its root, such as "..". */
void manifest_encode(manifest *tree);
bool manifest_decode(manifest *tree);
/* Returns 1 on success, 0 if the file does not exist, or -1. */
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

/* Iterates over the children of two folders together, in order of name. Set only `folders`, either
 * of which may be NULL. Each node_pair_next() sets `left` and `right` to the children with the next
 * name, or to NULL on a side that has none. It returns false at the end. */
typedef struct node_pair {
    const node *folders[2];
    uint32_t next[2];
    const node *left, *right;
} node_pair;

bool node_pair_next(node_pair *pair);

#endif
