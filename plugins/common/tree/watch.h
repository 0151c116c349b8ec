/* Notices when a path, or a folder on the way to it, is made, removed or replaced. */
#ifndef CH_TREE_WATCH_H
#define CH_TREE_WATCH_H

#include "util/base.h"

/* Whether this system can watch. Elsewhere the functions succeed and nothing is ever noticed. */
#ifdef __linux__
#define TREE_CAN_WATCH true
#else
#define TREE_CAN_WATCH false
#endif

/* Start it as {0}. */
typedef struct tree_watch {
    struct tree_watched *names; /* one for each component of each watched path */
    size_t count;
    size_t tag_count; /* one more than the highest tag so far */
    bool open;        /* `fd` has been opened */
    int fd;           /* while open: readable when something has changed */
} tree_watch;

/* Watches each component of `relative` under `root`, up to the first that is missing. Call it again
 * after a change, since the folders on the way may be new. `tag` is a number that the caller
 * chooses to identify the path in tree_watch_read(). */
int tree_watch_add(tree_watch *watch, const char *root, const char *relative, size_t tag,
                   ch_error *err);
/* Reads the queued events without blocking, and sets changed[tag] for each path that they affect.
 * `changed` must have at least `watch->tag_count` elements. If the kernel's queue has overflowed,
 * every path counts as changed. */
void tree_watch_read(tree_watch *watch, bool *changed);
void tree_watch_close(const ch_host *host, tree_watch *watch);

#endif
