#include "trust.h"

#include "approvals.h"
#include "base/paths.h"
#include "base/ui.h"
#include "settings.h"
#include "util/strvec.h"
#include "util/text.h"

/* This limits the time that comparing effects can take. One line of a file may have several
 * effects, so each plugin also sets a lower limit that its users can count, such as on rules. */
enum {
    MOST_EFFECTS_IN_A_FILE = 16000
};

/* What one of the project's settings files does now, and what it did when it was last recorded. */
struct comparison {
    struct source *source;
    ch_effects now;
    ch_effects known;
    bool needs_approval;
};

static enum trust_mode mode;
static bool storing = true;

void trust_set_mode(enum trust_mode new_mode, bool store)
{
    mode = new_mode;
    storing = store;
}

/* Whether the record approves every grant. That needs the file's bytes to be unchanged too. */
static bool grants_are_in(const ch_effects *now, const ch_effects *record)
{
    EACH (const struct effect, effect, &now->items)
        if (effect->kind == CH_EFFECT_GRANT &&
            !(ch_equal(now->digest, record->digest) && effects_include(record, effect)))
            return false;
    return true;
}

static bool grants_are_approved(const struct source *source, const ch_effects *now,
                                const ch_effects *known)
{
    if (grants_are_in(now, known))
        return true;
    struct list siblings = {0};
    approvals_of_siblings(source, &siblings);
    EACH (const ch_effects, sibling, &siblings)
        if (grants_are_in(now, sibling))
            return true;
    return false;
}

/* An exception needs approval only if it weakens protections that were recorded without it. */
static bool is_new_exception(const struct effect *effect, const ch_effects *known)
{
    return effect->kind == CH_EFFECT_EXCEPTION && effects_any(known, CH_EFFECT_PROTECTION) &&
           !effects_include(known, effect);
}

static void add_line(struct list *lines, const struct source *source, const char *before,
                     const char *text, const char *after)
{
    const char *line = keep("- %s: %s%s%s", paths_short(source->public.path), before, text, after);
    list_add(lines, keep_own(ch_printable(line, false)));
}

static void list_waiting(const struct comparison *comparison, struct list *lines)
{
    const struct source *source = comparison->source;
    const ch_effects *known = &comparison->known;
    bool approved = grants_are_approved(source, &comparison->now, known);
    const char *fresh = known->items.count ? " [new]" : "";
    EACH (const struct effect, effect, &comparison->now.items) {
        if (effect->kind == CH_EFFECT_GRANT && !approved)
            add_line(lines, source, "", effect->text,
                     effects_include(known, effect) ? " [as before, but the file has changed]"
                                                    : fresh);
        else if (is_new_exception(effect, known))
            add_line(lines, source, "", effect->text, fresh);
    }
    EACH (const struct effect, effect, &known->items)
        if (effect->kind == CH_EFFECT_PROTECTION && !effects_include(&comparison->now, effect))
            add_line(lines, source, "no longer ", effect->text, "");
}

static int compare_all(struct list *comparisons, struct list *waiting, ch_error *err)
{
    EACH (struct source, source, &sources) {
        if (!source_is_from_project(source))
            continue;
        struct comparison *comparison = keep_alloc(sizeof *comparison);
        comparison->source = source;
        if (settings_describe(source, &comparison->now, err) < 0 ||
            approvals_read(source, &comparison->known, err) < 0)
            return -1;
        if (comparison->now.items.count > MOST_EFFECTS_IN_A_FILE)
            return ch_fail(err, "%s: it makes more than the limit of %d changes to the sandbox",
                           paths_short(source->public.path), MOST_EFFECTS_IN_A_FILE);
        size_t before = waiting->count;
        list_waiting(comparison, waiting);
        comparison->needs_approval = waiting->count > before;
        source->approved = source->approved || !comparison->needs_approval;
        list_add(comparisons, comparison);
    }
    return 0;
}

int trust_list_unapproved(struct list *waiting, ch_error *err)
{
    struct list comparisons = {0};
    return compare_all(&comparisons, waiting, err);
}

/* Shows what is at stake, and gives 0 if it is approved. */
static int get_approval(const char *what, ch_error *err)
{
    if (mode != TRUST_ASK) {
        ui_say(CH_LEVEL_INFO, "%s\n%s.", what,
               mode == TRUST_SAVE ? "Approved" : "Approved for this run");
        return 0;
    }
    if (ui_confirm(keep("%s\nAllow this?", what)))
        return 0;
    if (ui_attended())
        return ch_fail(err, "not approved, so nothing was started");
    ui_say(CH_LEVEL_WARNING, "%s", what);
    return ch_fail(err, "this needs your approval: run copilot_here --trust here to give it, or "
                        "add --trust=once to approve it for one run");
}

static bool is_recorded(const ch_effects *now, const ch_effects *known)
{
    if (now->items.count != known->items.count || !grants_are_in(now, known))
        return false;
    for (size_t i = 0; i < now->items.count; i++) {
        const struct effect *left = now->items.items[i];
        const struct effect *right = known->items.items[i];
        if (left->kind != right->kind || !ch_equal(left->text, right->text))
            return false;
    }
    return true;
}

/* The file as the folders below see it, or NULL if they do not. */
static const struct source *as_inherited(const struct source *source)
{
    if (source->public.layer != CH_LAYER_LOCAL || !(source->file->file.flags & CH_FILE_INHERITED))
        return NULL;
    struct source *inherited = keep_alloc(sizeof *inherited);
    *inherited = *source;
    inherited->public.layer = CH_LAYER_PARENT;
    return inherited;
}

/* For --trust=once, which records no grants. The file's protections are still recorded, so that
 * removing one later needs approval. */
static int add_protections(const struct source *source, const ch_effects *now, ch_error *err)
{
    ch_effects known;
    if (approvals_read(source, &known, err) < 0)
        return -1;
    struct list fresh = {0};
    EACH (const struct effect, effect, &now->items)
        if (effect->kind != CH_EFFECT_GRANT && !effects_include(&known, effect) &&
            !is_new_exception(effect, &known))
            list_add(&fresh, effect);
    EACH (const struct effect, effect, &fresh)
        list_add(&known.items, effect);
    return fresh.count ? approvals_write(source, &known, err) : 0;
}

static int record(const struct comparison *comparison, ch_error *err)
{
    int (*store)(const struct source *, const ch_effects *, ch_error *) =
        mode == TRUST_ONCE && comparison->needs_approval ? add_protections : approvals_write;
    const struct source *inherited = as_inherited(comparison->source);
    ch_effects effects;
    if (inherited &&
        (settings_describe(inherited, &effects, err) < 0 || store(inherited, &effects, err) < 0))
        return -1;
    return store(comparison->source, &comparison->now, err);
}

int trust_require(ch_error *err)
{
    static const void *settled; /* the sources as they were when all was approved */
    struct list comparisons = {0};
    struct list waiting = {0};
    if (settled == sources.items)
        return 0;
    if (compare_all(&comparisons, &waiting, err) < 0)
        return -1;
    const char *lines = keep_own(ch_list_join((const char *const *)waiting.items, "\n"));
    if (waiting.count && get_approval(keep("this project's settings would:\n%s", lines), err) < 0)
        return -1;
    if (!waiting.count && mode == TRUST_SAVE)
        ui_say(CH_LEVEL_INFO, "this project's settings need no further approval");
    EACH (const struct comparison, comparison, &comparisons) {
        comparison->source->approved = true;
        if (storing && !is_recorded(&comparison->now, &comparison->known) &&
            record(comparison, err) < 0)
            return -1;
    }
    settled = sources.items;
    return 0;
}

int trust_pin(const ch_pin *pin, ch_error *err)
{
    const char *known;
    if (!pin->key || !pin->value)
        return ch_fail(err, "a pin needs a key and a value");
    if (approvals_read_pin(pin, &known, err) < 0)
        return -1;
    if (ch_equal(known, pin->value))
        return 0;
    if (!known && !ch_equal(pin->first, pin->value))
        known = pin->first;
    bool changed = (known || pin->description) && !pin->renew;
    if (changed) {
        const char *what = pin->description ? pin->description
                                            : keep("%s was \"%s\", and is now \"%s\"", pin->key,
                                                   known, pin->value);
        if (get_approval(keep_own(ch_printable(what, pin->description)), err) < 0)
            return -1;
    }
    return storing && !(changed && mode == TRUST_ONCE) ? approvals_write_pin(pin, err) : 0;
}

/* Records the effects of the new file as approved, except those that the old file already had
 * without approval. */
static int record_change(const struct source *old, const struct source *new, ch_error *err)
{
    ch_effects before;
    ch_effects after;
    ch_effects known;
    if (settings_describe(new, &after, err) < 0 || approvals_read(new, &known, err) < 0)
        return -1;
    /* If the old file cannot be parsed, the user's change cannot be told from the rest, so all of
     * its effects count as having been there before. A file with one value was replaced whole. */
    if (settings_describe(old, &before, err) < 0)
        before = new->file->only ? (ch_effects){0} : (ch_effects){.items = after.items};
    bool approved = new->file->only || grants_are_approved(old, &before, &known);
    ch_effects accepted = {.digest = after.digest};
    EACH (const struct effect, effect, &after.items) {
        bool was_unapproved = effect->kind == CH_EFFECT_GRANT
                                  ? !approved && !effects_include(&known, effect)
                                  : is_new_exception(effect, &known);
        if (!was_unapproved || !effects_include(&before, effect))
            list_add(&accepted.items, effect);
    }
    /* A protection that was removed before this change stays in the record, so that its removal
     * still needs approval. */
    EACH (const struct effect, effect, &known.items)
        if (effect->kind == CH_EFFECT_PROTECTION && !effects_include(&before, effect) &&
            !effects_include(&accepted, effect))
            list_add(&accepted.items, effect);
    return approvals_write(new, &accepted, err);
}

int trust_own_change(const struct source *old, const struct source *new, ch_error *err)
{
    if (as_inherited(new) && record_change(as_inherited(old), as_inherited(new), err) < 0)
        return -1;
    return record_change(old, new, err);
}
