/* Applies the layers of an image to a folder. Nothing else may change that folder meanwhile. */
#ifndef CH_UNPACK_LAYER_H
#define CH_UNPACK_LAYER_H

#include "reader.h"
#include "util/strbuf.h"

/* Start it as {.root = PATH}, with a resolved path. */
struct tree {
    const char *root;
    struct usage usage;
    void *folders;       /* by path: the modes and times to give them after the last layer */
    void *in_layer;      /* the paths that the current layer has made, which no whiteout removes */
    ch_strbuf read_only; /* for IMAGE_READ_ONLY_LIST */
};

/* `expected` is the SHA-256 of the plain tar, or NULL to accept any. */
int layer_apply(struct tree *tree, const char *path, const char *expected, ch_error *err);
/* Gives the folders their own modes, which may forbid writing. */
void tree_finish(struct tree *tree);
void tree_free(struct tree *tree);

#endif
