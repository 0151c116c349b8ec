/* Removes old snapshots, by the request's fields "keep", in seconds, and "max_size". */
#ifndef UNDO_PRUNE_H
#define UNDO_PRUNE_H

#include "mount/undo/helper/store.h"

/* Updates the store's recorded size. Then it prunes if `force` is set, or if the request has
 * "prune=1" and a limit is exceeded. Errors are ignored, since a later call tries again. */
void prune_store(store *s, bool force);
/* Removes the stores of other projects whose snapshots have all expired. */
void prune_other_stores(const store *s);

#endif
