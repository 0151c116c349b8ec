/* The values of all settings, from defaults, files and flags. */
#ifndef CH_CORE_SETTINGS_H
#define CH_CORE_SETTINGS_H

#include "effects.h"
#include "sources.h"

struct value {
    ch_value public;
    const struct declared_setting *declared;
    const struct source *source; /* NULL for a default or a flag */
    bool grants;   /* a project's value that widens the sandbox, and so needs approval */
    bool protects; /* a project's value whose removal would need approval */
};

/* Lowest layer first, those that await approval too. */
extern struct list setting_values;

/* Reads the defaults and every settings file again. An error is stored in that file's `problem`. */
void settings_load(void);
/* Checks a value, as a flag or a command gives it. */
int settings_parse(const char *name, const char *text, struct value *value, ch_error *err);
int settings_add_flag(const char *name, const char *text, const char *origin, ch_error *err);

/* Checks any source's text, and gives what it does to the sandbox. */
int settings_describe(const struct source *source, ch_effects *effects, ch_error *err);

/* Whether this is the value of a boolean for which only the opposite value is a grant. */
static inline bool value_is_opposite_of_grant(const struct value *value)
{
    return value->declared->setting.flags &
           (value->public.number ? CH_SETTING_GRANT_IF_OFF : CH_SETTING_GRANT_IF_ON);
}

static inline bool value_is_usable(const struct value *value)
{
    return !value->grants || value->source->approved;
}

/* These leave out what awaits approval. */
const ch_value *settings_value(const char *name);
const ch_value *settings_next(const char *name, const ch_value *previous);
/* For a setting of the core whose name an older plugin may have kept for itself. */
const ch_value *settings_own_value(const char *name);
bool settings_on(const char *name);

#endif
