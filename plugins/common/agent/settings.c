/* Imports the user's settings that restrict an agent, such as its deny rules. Other settings may
 * hold credentials or refer to programs on the host, so only their names are printed. */
#include "common/agent/config.h"

#include "util/text.h"

/* The member at a path such as permissions.deny, or NULL. */
static cJSON *member_at(cJSON *object, const char *path)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_split(&names, path, ".");
    CH_EACH_STRING (name, ch_strvec_list(&names))
        object = cJSON_GetObjectItemCaseSensitive(object, name);
    return object;
}

/* Returns the object that should hold the path's last name, and creates it if it is missing. */
static cJSON *parent_at(cJSON *object, const char *path)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_split(&names, path, ".");
    for (size_t i = 0; i + 1 < names.count; i++) {
        if (!cJSON_IsObject(cJSON_GetObjectItemCaseSensitive(object, names.items[i]))) {
            cJSON_DeleteItemFromObjectCaseSensitive(object, names.items[i]);
            cJSON_AddObjectToObject(object, names.items[i]);
        }
        object = cJSON_GetObjectItemCaseSensitive(object, names.items[i]);
    }
    return object;
}

static bool contains(const cJSON *array, const cJSON *wanted)
{
    for (const cJSON *item = array->child; item; item = item->next)
        if (cJSON_Compare(item, wanted, true))
            return true;
    return false;
}

/* If both the imported value and the sandbox's own are lists, adds the items that are missing.
 * Otherwise the imported value replaces the sandbox's. */
static void merge(cJSON *settings, const char *path, const cJSON *value)
{
    cJSON *parent = parent_at(settings, path);
    cJSON *old = cJSON_GetObjectItemCaseSensitive(parent, value->string);
    if (!cJSON_IsArray(old) || !cJSON_IsArray(value)) {
        cJSON_DeleteItemFromObjectCaseSensitive(parent, value->string);
        cJSON_AddItemToObject(parent, value->string, cJSON_Duplicate(value, true));
        return;
    }
    for (const cJSON *item = value->child; item; item = item->next)
        if (!contains(old, item))
            cJSON_AddItemToArray(old, cJSON_Duplicate(item, true));
}

static bool is_partly_kept(const agent_profile *profile, const char *name)
{
    CH_EACH_STRING (kept, ch_strvec_list(&profile->kept_settings))
        if (ch_skip_prefix(kept, name) && kept[strlen(name)] == '.')
            return true;
    return false;
}

void settings_name_left_out(const agent_profile *profile, const char *path, const cJSON *settings)
{
    const char *const *kept = ch_strvec_list(&profile->kept_settings);
    CH_AUTO_STRVEC ch_strvec names = {0};
    for (const cJSON *item = settings->child; item; item = item->next) {
        bool partly = cJSON_IsObject(item) && is_partly_kept(profile, item->string);
        for (const cJSON *inner = partly ? item->child : NULL; inner; inner = inner->next) {
            CH_AUTO char *name = ch_format("%s.%s", item->string, inner->string);
            if (!ch_list_has(kept, name))
                ch_strvec_push(&names, name);
        }
        bool servers =
            ch_equal(path, profile->mcp_file) && ch_equal(item->string, profile->mcp_member);
        if (!partly && !servers && item->string[0] != '$' && !ch_list_has(kept, item->string))
            ch_strvec_push(&names, item->string);
    }
    CH_AUTO char *all = ch_list_join(ch_strvec_list(&names), ", ");
    CH_AUTO char *shown = ch_printable(all, false);
    if (names.count)
        printf("Left out these settings of ~/%s: %s\n", path, shown);
}

int settings_import(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                    ch_error *err)
{
    const char *path = profile->settings_file;
    AUTO_CJSON cJSON *on_host = NULL;
    AUTO_CJSON cJSON *inside = NULL;
    CH_AUTO_STRVEC ch_strvec copied = {0};
    if (config_read_host(host, plan, path, &on_host, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&profile->kept_settings)) {
        const cJSON *value = member_at(on_host, name);
        if (!value)
            continue;
        if (!inside && config_read_state(host, plan, path, &inside, err) < 0)
            return -1;
        merge(inside, name, value);
        ch_strvec_push(&copied, name);
    }
    if (inside && config_write_state(host, plan, path, inside, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&copied))
        printf("Copied %s from ~/%s\n", name, path);
    settings_name_left_out(profile, path, on_host);
    return (int)copied.count;
}
