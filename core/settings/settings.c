#include "settings.h"

#include "base/paths.h"
#include "ini_text.h"
#include "loader/names.h"
#include "util/strvec.h"
#include "util/text.h"
#include "util/values.h"

enum {
    MOST_VALUES_IN_A_FILE = 2000
};

struct list setting_values;
static struct list flag_values;

struct reading {
    const struct source *source;
    struct list values;
};

static bool is_named(const struct value *value, const char *name)
{
    return ch_equal(value->public.name, name) || ch_equal(value->declared->setting.name, name);
}

const ch_value *settings_next(const char *name, const ch_value *previous)
{
    bool passed = !previous;
    EACH (const struct value, value, &setting_values) {
        if (passed && is_named(value, name) && value_is_usable(value))
            return &value->public;
        passed = passed || &value->public == previous;
    }
    return NULL;
}

const ch_value *settings_value(const char *name)
{
    for (size_t i = setting_values.count; i-- > 0;) {
        const struct value *value = setting_values.items[i];
        if (is_named(value, name) && value_is_usable(value))
            return &value->public;
    }
    return NULL;
}

const ch_value *settings_own_value(const char *name)
{
    return settings_value(names_resolve(plugins.items[0], name));
}

bool settings_on(const char *name)
{
    const ch_value *value = settings_value(name);
    return value && value->number;
}

static int fail_unknown(const char *name, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    EACH (const struct declared_setting, known, &declared_settings)
        if (!(known->setting.flags & CH_SETTING_ONLY_FLAG))
            ch_strvec_push(&names, known->setting.name);
    const char *closest = ch_closest(name, ch_strvec_list(&names));
    CH_EACH_STRING (known, ch_strvec_list(&names))
        if (ch_equal(strrchr(known, '.'), strrchr(name, '.')) && !closest)
            closest = known; /* the right key in the wrong section */
    (void)ch_fail(err, "unknown setting \"%s\"", name + (name[0] == '.'));
    if (!closest)
        return ch_fail_adding(err, "; see copilot_here --list-settings");
    const char *dot = strrchr(closest, '.');
    return ch_fail_adding(err, "; did you mean \"%s\" under [%.*s]?", dot + 1, (int)(dot - closest),
                          closest);
}

int settings_parse(const char *name, const char *text, struct value *value, ch_error *err)
{
    *value = (struct value){.public = {.name = keep_copy(name), .base = paths.current},
                            .declared = tables_setting(name)};
    if (!value->declared)
        return fail_unknown(name, err);
    const ch_setting *setting = &value->declared->setting;
    if (ch_equal_any_case(text, setting->unset)) {
        value->public.text = setting->unset;
        return 0;
    }
    if (ch_parse_value(setting, keep_copy(text), &value->public, err) < 0)
        return -1;
    const ch_host *host = &value->declared->owner->host;
    return setting->check ? setting->check(host, value->public.text, err) : 0;
}

int settings_add_flag(const char *name, const char *text, const char *origin, ch_error *err)
{
    struct value *value = keep_alloc(sizeof *value);
    if (settings_parse(name, text, value, err) < 0)
        return ch_fail_within(err, "%s", origin);
    value->public.layer = CH_LAYER_FLAG;
    value->public.origin = origin;
    value->public.base = paths_started_in();
    list_add(&setting_values, value);
    list_add(&flag_values, value);
    return 0;
}

/* Whether the layers below give the same, so that the value changes nothing. */
static bool repeats_lower(const struct value *value)
{
    const char *lower = NULL;
    EACH (const struct value, other, &setting_values)
        if (other->public.layer < value->public.layer &&
            ch_equal(other->public.name, value->public.name))
            lower = other->public.text;
    return !(value->declared->setting.flags & CH_SETTING_LIST) &&
           ch_equal(lower, value->public.text);
}

/* Decides whether a project's value is a grant, a protection, or neither. */
static void classify(struct value *value)
{
    const ch_setting *setting = &value->declared->setting;
    bool opposite = value_is_opposite_of_grant(value);
    bool widens = setting->grant && !opposite;
    bool harmless = widens && setting->harmless &&
                    setting->harmless(&value->declared->owner->host, value->public.text);
    value->grants = widens && !harmless && !repeats_lower(value);
    /* If one value of a boolean is a grant, the other is a protection: removing that line could
     * have the same effect as the grant. */
    value->protects = (!widens || harmless) && (opposite || setting->flags & CH_SETTING_PROTECTS);
}

static int read_value(struct reading *reading, const char *name, const char *text, int line,
                      ch_error *err)
{
    const struct source *source = reading->source;
    struct value *value = keep_alloc(sizeof *value);
    if (reading->values.count == MOST_VALUES_IN_A_FILE)
        return ch_fail(err, "a file may hold at most %d values", MOST_VALUES_IN_A_FILE);
    if (settings_parse(name, text, value, err) < 0)
        return -1;
    if (value->public.text == value->declared->setting.unset)
        return 0;
    value->source = source;
    value->public.layer = source->public.layer;
    value->public.base = source->public.base;
    value->public.origin = keep("%s:%d", paths_short(source->public.path), line);
    if (source_is_from_project(source))
        classify(value);
    if (value->protects || source->public.layer != CH_LAYER_PARENT)
        list_add(&reading->values, value);
    return 0;
}

/* "Secret NPM" and "host" give "secret NPM.host". */
static const char *name_of(const char *section, const char *key)
{
    size_t length = strcspn(section, " \t");
    const char *word = ch_lower(keep_own(ch_copy_n(section, length)));
    const char *label = section + length + strspn(section + length, " \t");
    return keep("%s%s%s.%s", word, *label ? " " : "", label, key);
}

static int read_pair(void *data, const char *section, const char *key, const char *text, int line,
                     ch_error *err)
{
    struct reading *reading = data;
    const char *name = name_of(section, key);
    const struct declared_setting *declared = tables_setting(name);
    if (!declared || (declared->setting.flags & CH_SETTING_ONLY_FLAG))
        return fail_unknown(name, err);
    const ch_setting *setting = &declared->setting;
    if (setting->file)
        return ch_fail(err, "%s belongs in a file of its own, %s", name, setting->file);
    if ((setting->flags & CH_SETTING_NOT_LOCAL) && source_is_from_project(reading->source))
        return ch_fail(err, "a project cannot set %s; move it to the global " CONFIG_FILE, name);
    CH_AUTO_STRVEC ch_strvec parts = {0};
    size_t length = strlen(text);
    /* A quoted text is one value. A list is otherwise split at commas, unless it has a "=". */
    if (text[0] == '"' && strchr(text + 1, '"') == text + length - 1)
        ch_strvec_adopt(&parts, ch_copy_n(text + 1, length - 2));
    else
        ch_strvec_split(&parts, text,
                        (setting->flags & CH_SETTING_LIST) && !strchr(text, '=') ? "," : "");
    for (size_t i = 0; i < parts.count; i++)
        if (read_value(reading, name,
                       text[0] == '"' ? parts.items[i] : ch_trim_typed(parts.items[i]), line,
                       err) < 0)
            return ch_fail_within(err, "%s", key);
    return 0;
}

static int read_one_value(struct reading *reading, ch_error *err)
{
    const struct source *source = reading->source;
    const char *shown = paths_short(source->public.path);
    bool seen = false;
    int number = 1;
    for (const char *at = source->public.text; *at; number++) {
        size_t length = strcspn(at, "\n");
        CH_AUTO char *line = ch_trim_typed(ch_copy_n(at, length));
        at += length + (at[length] == '\n');
        if (!line[0] || line[0] == '#')
            continue;
        if (seen)
            return ch_fail(err, "%s:%d: this file holds one value, and here is a second", shown,
                           number);
        seen = true;
        if (read_value(reading, source->file->only->setting.name, line, number, err) < 0)
            return ch_fail_within(err, "%s:%d", shown, number);
    }
    return 0;
}

static int read_source(struct reading *reading, ch_error *err)
{
    const struct source *source = reading->source;
    if (source->file->only)
        return read_one_value(reading, err);
    return ini_read_text(source->public.text, paths_short(source->public.path), read_pair, reading,
                         err);
}

void settings_load(void)
{
    ch_error err;
    setting_values = (struct list){0};
    sources_load();
    EACH (const struct declared_setting, declared, &declared_settings) {
        const ch_setting *setting = &declared->setting;
        if (!setting->fallback || strchr(setting->name, '*'))
            continue;
        struct value *value = keep_alloc(sizeof *value);
        *value = (struct value){
            .public = {.name = setting->name, .origin = "default", .base = paths.current},
            .declared = declared};
        if (ch_parse_value(setting, setting->fallback, &value->public, &err) < 0)
            list_add(&plugin_problems, keep("the default of %s: %s", setting->name, err.message));
        list_add(&setting_values, value);
    }
    EACH (struct source, source, &sources) {
        struct reading reading = {.source = source};
        if (!source->public.text || source->file->file.describe)
            continue;
        if (read_source(&reading, &err) < 0)
            source->problem = keep_copy(err.message);
        EACH (struct value, value, &reading.values)
            list_add(&setting_values, value);
    }
    EACH (struct value, value, &flag_values)
        list_add(&setting_values, value);
}

static void describe_value(const struct value *value, ch_effects *effects)
{
    const ch_setting *setting = &value->declared->setting;
    const char *name = value->public.name;
    const char *text = value->public.text;
    if (value->grants && setting->type == CH_BOOLEAN)
        effects_add(effects, CH_EFFECT_GRANT, keep("%s (%s)", setting->grant, name));
    else if (value->grants)
        effects_add(effects, CH_EFFECT_GRANT, keep("%s %s (%s)", setting->grant, text, name));
    if (!value->protects)
        return;
    struct effect *effect =
        effects_add(effects, CH_EFFECT_PROTECTION, keep("set %s to %s", name, text));
    if (setting->type == CH_NUMBER || setting->type == CH_SIZE || setting->type == CH_DECIMAL) {
        effect->limit = name;
        effect->amount = value->public.number;
    }
}

/* Whether a later line of the same file sets this setting again. The earlier line then does not
 * count as a protection. */
static bool is_overruled(const struct list *values, size_t at)
{
    const struct value *value = values->items[at];
    while (!(value->declared->setting.flags & CH_SETTING_LIST) && ++at < values->count)
        if (is_named(values->items[at], value->public.name))
            return true;
    return false;
}

int settings_describe(const struct source *source, ch_effects *effects, ch_error *err)
{
    *effects = (ch_effects){.digest = source->digest};
    const struct declared_file *file = source->file;
    if (!source->public.text)
        return 0;
    if (file->file.describe)
        return file->file.describe(&file->owner->host, &source->public, effects, err);
    struct reading reading = {.source = source};
    if (read_source(&reading, err) < 0)
        return -1;
    for (size_t i = 0; i < reading.values.count; i++) {
        struct value *value = reading.values.items[i];
        value->protects = value->protects && !is_overruled(&reading.values, i);
        describe_value(value, effects);
    }
    return 0;
}
