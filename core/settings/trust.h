/* A project may narrow the sandbox freely. Whatever widens it needs the user's approval. */
#ifndef CH_CORE_TRUST_H
#define CH_CORE_TRUST_H

#include "effects.h"
#include "sources.h"

enum trust_mode {
    TRUST_ASK,
    TRUST_SAVE, /* --trust: approve without asking, and store that */
    TRUST_ONCE, /* --trust=once: approve without asking, for this run */
};

/* Without `store`, nothing is written: an approval lasts for this invocation. */
void trust_set_mode(enum trust_mode mode, bool store);

/* Marks as approved the files that need no further approval. Adds a line of text to `waiting` for
 * each effect that does need it. */
int trust_list_unapproved(struct list *waiting, ch_error *err);
/* Gets approval for all that needs it, or fails. */
int trust_require(ch_error *err);
/* See `pin` in ch_host. */
int trust_pin(const ch_pin *pin, ch_error *err);

/* After the user changed a file through us: approves what that change did, and nothing else. */
int trust_own_change(const struct source *old, const struct source *new, ch_error *err);

#endif
