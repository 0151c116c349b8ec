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
    struct tree_watched *names;
    size_t count;
    size_t tag_count; /* one more than the highest tag so far */
    bool open;
    int fd; /* while open: readable when something has changed */
} tree_watch;

/* Watches as much of a path under `root` as exists. Add it again after it has changed. `tag` is
 * what tree_watch_read() marks. */
int tree_watch_add(tree_watch *watch, const char *root, const char *relative, size_t tag,
                   ch_error *err);
/* Reads all queued events without waiting, and sets changed[tag] for each path that they touch. */
void tree_watch_read(tree_watch *watch, bool *changed);
void tree_watch_close(const ch_host *host, tree_watch *watch);

#endif
