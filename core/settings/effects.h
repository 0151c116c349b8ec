/* What a project's settings file does to the sandbox, as sentences for the user. */
#ifndef CH_CORE_EFFECTS_H
#define CH_CORE_EFFECTS_H

#include "base/keep.h"

struct effect {
    ch_effect kind;
    const char *text;
    const char *limit; /* for a protection that is a ceiling: the setting, */
    uint64_t amount;   /* and its value, since a lower one protects as well */
};

struct ch_effects {
    struct list items;
    const char *digest; /* of the file's bytes; NULL in a record that approves none */
};

struct effect *effects_add(ch_effects *effects, ch_effect kind, const char *text);
/* Whether it holds that effect, or a lower ceiling. */
bool effects_cover(const ch_effects *effects, const struct effect *effect);
bool effects_any(const ch_effects *effects, ch_effect kind);

#endif
