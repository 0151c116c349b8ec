#include "effects.h"

#include "util/text.h"

struct effect *effects_add(ch_effects *effects, ch_effect kind, const char *text)
{
    struct effect *effect = keep_alloc(sizeof *effect);
    /* A kind that we do not know is taken for the most dangerous one. */
    effect->kind = kind <= CH_EFFECT_EXCEPTION ? kind : CH_EFFECT_GRANT;
    effect->text = keep_copy(text);
    list_add(&effects->items, effect);
    return effect;
}

bool effects_include(const ch_effects *effects, const struct effect *effect)
{
    /* Callers compare two lists that are nearly always in the same order, so starting after the
     * last match makes that linear. */
    static size_t next;
    for (size_t tried = 0; tried < effects->items.count; tried++) {
        next = (next + 1) % effects->items.count;
        const struct effect *held = effects->items.items[next];
        bool lower = effect->limit && ch_equal(held->limit, effect->limit) && held->amount &&
                     held->amount <= effect->amount;
        if (held->kind == effect->kind && (lower || ch_equal(held->text, effect->text)))
            return true;
    }
    return false;
}

bool effects_any(const ch_effects *effects, ch_effect kind)
{
    EACH (const struct effect, held, &effects->items)
        if (held->kind == kind)
            return true;
    return false;
}
