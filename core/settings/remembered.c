#include "remembered.h"

#include "base/paths.h"
#include "monitor/record.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "settings.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <time.h>

static cJSON *restored_record;
static struct list restored_values;

static cJSON *settings_of(const cJSON *record)
{
    return cJSON_GetObjectItemCaseSensitive(record, "settings");
}

static int enter_folder(const char *name, const cJSON *record, ch_error *err)
{
    const char *project = protocol_text(record, "project");
    const char *folder = protocol_text(record, "folder");
    /* A folder that is in no repository counts as a project of its own. */
    bool in_loose_subfolder = ch_path_below(paths.current, folder) &&
                              !ch_equal(folder, paths.home) &&
                              !ch_exists(keep("%s/.git", paths.project));
    if (!ch_equal(paths.current, folder) && !ch_equal(paths.project, project) &&
        !in_loose_subfolder)
        return ch_fail(err,
                       "the sandbox %s belongs to the project %s; use it from there, or choose "
                       "another name",
                       name, project);
    if (ch_equal(paths.current, folder))
        return 0;
    CH_AUTO char *real = realpath(folder, NULL);
    if (!ch_equal(real, folder) || chdir(folder) < 0)
        return ch_fail(err,
                       "the sandbox %s was made in %s, which is gone or has become a symlink; put "
                       "it back, or run: copilot_here --remove-sandbox %s",
                       name, folder, name);
    if (paths_find(err) < 0)
        return -1;
    settings_load();
    return 0;
}

static void drop_values_of(const char *setting)
{
    for (size_t i = setting_values.count; i-- > 0;) {
        const struct value *value = setting_values.items[i];
        if (ch_equal(value->public.name, setting) && value->public.layer != CH_LAYER_DEFAULT)
            list_remove(&setting_values, value);
    }
}

/* Applies one remembered setting. A remembered flag is added as a flag. Any other record, even one
 * that says the setting had no value, replaces what the settings files say today. */
static int restore_value(const cJSON *item, ch_error *err)
{
    const char *setting = protocol_text(item, "name");
    const char *text = protocol_text(item, "value");
    const char *origin = protocol_text(item, "origin");
    ch_layer layer = (ch_layer)protocol_number(item, "layer");
    if (!setting || layer > CH_LAYER_FLAG || (text && (!origin || !protocol_text(item, "base"))))
        return ch_fail(err, "it is damaged");
    if (layer != CH_LAYER_FLAG)
        drop_values_of(setting);
    if (!text)
        return 0;
    if (settings_add_flag(setting, text, origin, err) < 0)
        return -1;
    struct value *value = list_at(&setting_values, setting_values.count - 1);
    value->public.layer = layer;
    value->public.base = protocol_text(item, "base");
    list_add(&restored_values, value);
    return 0;
}

int remembered_restore(const char *name, bool forget, ch_error *err)
{
    if (record_check_name(NULL, name, err) < 0)
        return -1;
    int found = record_read(name, &restored_record, err);
    if (found <= 0 || enter_folder(name, restored_record, err) < 0)
        return found == 0 ? 0 : -1;
    const cJSON *item;
    cJSON_ArrayForEach (item, settings_of(restored_record)) {
        if (!forget && restore_value(item, err) < 0) {
            (void)ch_fail_within(err, "cannot use what the sandbox %s remembers", name);
            return ch_fail_adding(err, "\nTo start it with only the flags that you give, add "
                                       "--forget-flags");
        }
    }
    return 0;
}

bool remembered_is_outdated(const char *name)
{
    ch_error ignored;
    CH_AUTO_JSON cJSON *now = NULL;
    (void)record_read(name, &now, &ignored);
    if (!now || !restored_record)
        return now != restored_record;
    return !cJSON_Compare(settings_of(now), settings_of(restored_record), true) ||
           !ch_equal(protocol_text(now, "folder"), protocol_text(restored_record, "folder"));
}

const char *remembered_subfolder(void)
{
    const char *rest = ch_path_below(paths_started_in(), paths.current);
    return rest ? rest : "";
}

static bool is_restored(const ch_value *value)
{
    EACH (const struct value, restored, &restored_values)
        if (&restored->public == value)
            return true;
    return false;
}

bool remembered_is_new_flag(const ch_value *value)
{
    return value->layer == CH_LAYER_FLAG && !is_restored(value);
}

static bool has_value(const cJSON *settings, const ch_value *value)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, settings) {
        if (ch_equal(protocol_text(item, "name"), value->name) &&
            ch_equal(protocol_text(item, "value"), value->text) &&
            ch_equal(protocol_text(item, "base"), value->base))
            return true;
    }
    return false;
}

static void add_value(cJSON *settings, const ch_value *value)
{
    if (has_value(settings, value))
        return;
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "name", value->name);
    cJSON_AddNumberToObject(item, "layer", value->layer);
    if (value->text) {
        cJSON_AddStringToObject(item, "value", value->text);
        cJSON_AddStringToObject(item, "origin", value->origin);
        cJSON_AddStringToObject(item, "base", value->base);
    }
    cJSON_AddItemToArray(settings, item);
}

/* Whether a flag's value contains one of the plan's secrets, so that it must not be stored. Secrets
 * of under 8 bytes are not searched for, since they would match by chance. */
static bool holds_secret(const ch_plan *plan, const ch_value *value)
{
    PLAN_EACH (ch_secret, secret, plan)
        if (secret->value && strlen(secret->value) >= 8 && strstr(value->text, secret->value))
            return true;
    PLAN_EACH (ch_variable, variable, plan)
        if (variable->sensitive && ch_equal(variable->value, value->text) &&
            !ch_equal(variable->entry.origin, "--env"))
            return true;
    return false;
}

static bool is_worth_remembering(const struct value *value)
{
    const ch_value *public = &value->public;
    uint32_t flags = value->declared->setting.flags;
    if (public->layer != CH_LAYER_FLAG && !is_restored(public))
        return false;
    /* --env NAME says which variable to pass on, but the VALUE of NAME=VALUE may be a secret. */
    if (ch_equal(public->name, "sandbox.env"))
        return !strchr(public->text, '=');
    return !(flags & (CH_SETTING_PER_COMMAND | CH_SETTING_FIXED)) &&
           ((flags & CH_SETTING_LIST) || settings_value(public->name) == public);
}

/* Records the value of a CH_SETTING_FIXED setting, or that it has none. A project's value is not
 * recorded but read again at each start, so that it still needs approval. */
static void add_fixed_setting(cJSON *settings, const ch_setting *setting)
{
    const ch_value *value = settings_value(setting->name);
    ch_value none = {.name = setting->name, .origin = "the sandbox's first start", .base = "/"};
    if (ch_equal(setting->name, "runtime.name"))
        none.text = runtimes_chosen()->info->name;
    if (value && value->layer == CH_LAYER_LOCAL)
        return;
    add_value(settings, value && value->layer != CH_LAYER_DEFAULT && value->text != setting->unset
                            ? value
                            : &none);
}

static cJSON *settings_to_remember(const ch_plan *plan)
{
    cJSON *settings = cJSON_CreateArray();
    EACH (const ch_setting, setting, &declared_settings)
        if (setting->flags & CH_SETTING_FIXED)
            add_fixed_setting(settings, setting);
    EACH (const struct value, value, &setting_values) {
        ch_value kept = value->public;
        /* Remember the agent as a global setting and not as a flag. An --exec gets the agent's
         * credentials if --tool was given, so a remembered flag would give them to every --exec. */
        if (ch_equal(kept.name, "agent.name"))
            kept.layer = CH_LAYER_GLOBAL;
        if (is_worth_remembering(value) && !holds_secret(plan, &kept))
            add_value(settings, &kept);
    }
    return settings;
}

cJSON *remembered_make_record(const ch_plan *plan)
{
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    uint64_t created = protocol_number(restored_record, "created");
    cJSON *record = cJSON_CreateObject();
    cJSON_AddNumberToObject(record, "version", RECORD_VERSION);
    cJSON_AddStringToObject(record, "project", paths.project);
    cJSON_AddStringToObject(record, "folder", paths.current);
    cJSON_AddNumberToObject(record, "created", (double)(created ? created : (uint64_t)time(NULL)));
    cJSON_AddStringToObject(record, "runtime", runtimes_chosen()->info->name);
    if (image)
        cJSON_AddStringToObject(record, "image", image->reference);
    cJSON_AddItemToObject(record, "settings", settings_to_remember(plan));
    return record;
}

cJSON *remembered_live_flags(void)
{
    cJSON *settings = cJSON_CreateArray();
    EACH (const struct value, value, &setting_values)
        if ((value->declared->setting.flags & CH_SETTING_LIVE) &&
            remembered_is_new_flag(&value->public) &&
            !has_value(settings_of(restored_record), &value->public))
            add_value(settings, &value->public);
    return settings;
}
