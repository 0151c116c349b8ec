/* A project may narrow the sandbox freely. Whatever widens it needs the user's approval. */
#ifndef CH_CORE_TRUST_H
#define CH_CORE_TRUST_H

#include "effects.h"
#include "sources.h"

enum trust_mode {
    TRUST_ASK,
    TRUST_SAVE,
    TRUST_ONCE
};

/* Without `store`, nothing is written: an approval lasts for this invocation. */
void trust_set_mode(enum trust_mode mode, bool store);

/* Marks the sources that need no further approval, and gives a line for all that does. */
int trust_survey(struct list *waiting, ch_error *err);
/* Gets approval for all that needs it, or fails. */
int trust_require(ch_error *err);
int trust_pin(const ch_pin *pin, ch_error *err);

/* After the user changed a file through us: approves what that change did, and nothing else. */
int trust_own_change(const struct source *old, const struct source *new, ch_error *err);

#endif
