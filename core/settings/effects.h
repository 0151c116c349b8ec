/* What a project's settings file does to the sandbox, as sentences for the user. */
#ifndef CH_CORE_EFFECTS_H
#define CH_CORE_EFFECTS_H

#include "base/keep.h"

struct effect {
    ch_effect kind;
    const char *text;
    const char *limit; /* for a protection that is an upper limit: the setting's name; else NULL */
    uint64_t amount;   /* that limit's value */
};

struct ch_effects {
    struct list items;
    const char *digest; /* of the file's bytes; NULL in a record that approves none */
};

struct effect *effects_add(ch_effects *effects, ch_effect kind, const char *text);
/* Whether the list has that effect. A lower limit on the same setting counts too. */
bool effects_include(const ch_effects *effects, const struct effect *effect);
bool effects_any(const ch_effects *effects, ch_effect kind);

#endif
