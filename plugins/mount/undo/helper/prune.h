/* Removes old snapshots, by the request's fields "keep", in seconds, and "max_size". */
#ifndef UNDO_PRUNE_H
#define UNDO_PRUNE_H

#include "mount/undo/helper/store.h"

/* Notes what this process added, and prunes if a limit is passed or `force` is set. Failures are
 * left for the next time. */
void prune_store(store *s, bool force);
/* Removes the stores of other projects whose snapshots have all expired. */
void prune_other_stores(const store *s);

#endif
