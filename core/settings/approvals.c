/*
 * One JSON file for each folder, and one for each repository's approved values (see ch_pin):
 *
 *   {"format": 1, "items": {"network.json": {"repository": PATH, "within": PATH, "digest": HEX,
 *                                            "effects": [{"kind": "grant", "text": ...}]}}}
 *   {"format": 1, "items": {KEY: VALUE}}
 *
 * Records go by folder and not by repository, since a sandbox could change which repository a
 * folder seems to be in, and could then remove a recorded protection unnoticed.
 */
#include "approvals.h"

#include "base/paths.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>
#include <sys/file.h>

enum {
    FORMAT = 1,
    RECORD_LIMIT = 16 << 20
};

static const char *const kind_names[] = {"grant", "protection", "exception"};

static void delete_json(cJSON **json)
{
    cJSON_Delete(*json);
}

#define AUTO_JSON CH_CLEANUP(delete_json)

static const char *text_in(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

static const char *record_path(const char *kind, const char *folder)
{
    return keep("%s/trust/%s/%s.json", paths.state, kind, (char *)keep_own(ch_folder_id(folder)));
}

static int load_items(const char *path, cJSON **items, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_file(path, RECORD_LIMIT, &text, err);
    if (found <= 0)
        return found;
    AUTO_JSON cJSON *record = cJSON_ParseWithOpts(text.data, NULL, true);
    const cJSON *format = cJSON_GetObjectItemCaseSensitive(record, "format");
    if (cJSON_IsNumber(format) && format->valueint > FORMAT)
        return ch_fail(err, "%s was written by a newer copilot_here; use that one", path);
    *items = cJSON_DetachItemFromObjectCaseSensitive(record, "items");
    if (!cJSON_IsNumber(format) || !cJSON_IsObject(*items))
        return ch_fail(err, "%s is damaged; remove it, then look over the project's settings",
                       path);
    return 0;
}

/* Takes over `item`; NULL removes the key. */
static int store_item(const char *path, const char *key, cJSON *item, ch_error *err)
{
    AUTO_JSON cJSON *owned = item;
    AUTO_JSON cJSON *items = NULL;
    if (ch_make_folders(keep("%s/trust", paths.state), 0700, err) < 0)
        return -1;
    CH_AUTO_FD int lock = ch_lock_file(keep("%s/trust/lock", paths.state), LOCK_EX, err);
    if (lock < 0 || load_items(path, &items, err) < 0)
        return -1;
    items = items ? items : cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(items, key);
    if (owned)
        cJSON_AddItemToObject(items, key, CH_TAKE(owned));
    AUTO_JSON cJSON *record = cJSON_CreateObject();
    cJSON_AddNumberToObject(record, "format", FORMAT);
    cJSON_AddItemToObject(record, "items", CH_TAKE(items));
    CH_AUTO char *text = cJSON_Print(record);
    return text ? ch_write_file(path, text, 0600, true, err) : ch_fail(err, "out of memory");
}

static const char *within_project(const char *folder)
{
    return ch_path_below(folder, paths_project_of(folder));
}

static bool is_of_repository(const cJSON *item, const char *folder)
{
    return ch_equal(text_in(item, "repository"), paths_repository_of(folder));
}

static void effects_from_json(const cJSON *item, bool with_grants, ch_effects *effects)
{
    effects->digest = keep_copy(text_in(item, "digest"));
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(item, "effects");
    for (const cJSON *stored = list ? list->child : NULL; stored; stored = stored->next) {
        /* CH_EFFECT_GRANT is 0, so starting at 1 skips the grants. */
        for (ch_effect kind = !with_grants; kind < CH_COUNT(kind_names); kind++) {
            if (!ch_equal(text_in(stored, "kind"), kind_names[kind]) || !text_in(stored, "text"))
                continue;
            struct effect *effect = effects_add(effects, kind, text_in(stored, "text"));
            const char *amount = text_in(stored, "amount");
            if (amount && ch_parse_number(amount, UINT64_MAX, &effect->amount))
                effect->limit = keep_copy(text_in(stored, "limit"));
        }
    }
}

static cJSON *effects_to_json(const char *folder, const ch_effects *effects)
{
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "repository", paths_repository_of(folder));
    cJSON_AddStringToObject(item, "within", within_project(folder));
    if (effects->digest)
        cJSON_AddStringToObject(item, "digest", effects->digest);
    cJSON *list = cJSON_AddArrayToObject(item, "effects");
    EACH (const struct effect, effect, &effects->items) {
        cJSON *stored = cJSON_CreateObject();
        cJSON_AddStringToObject(stored, "kind", kind_names[effect->kind]);
        cJSON_AddStringToObject(stored, "text", effect->text);
        if (effect->limit) {
            cJSON_AddStringToObject(stored, "limit", effect->limit);
            cJSON_AddStringToObject(stored, "amount",
                                    keep("%llu", (unsigned long long)effect->amount));
        }
        cJSON_AddItemToArray(list, stored);
    }
    return item;
}

/* Subfolders inherit only some of a file's effects, so the inherited ones have their own record. */
static const char *key_of(const struct source *source)
{
    const char *name = source->file->file.name;
    return source->public.layer == CH_LAYER_PARENT ? keep("%s, inherited", name) : name;
}

int approvals_read(const struct source *source, ch_effects *known, ch_error *err)
{
    static const char *last_folder; /* most folders have no record: look once for each */
    static bool last_was_absent;
    const char *folder = source->public.base;
    AUTO_JSON cJSON *items = NULL;
    *known = (ch_effects){0};
    if (!source->public.text && last_was_absent && folder == last_folder)
        return 0;
    if (load_items(record_path("folders", folder), &items, err) < 0)
        return -1;
    last_folder = folder;
    last_was_absent = !items;
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(items, key_of(source));
    if (item)
        effects_from_json(item, is_of_repository(item, folder), known);
    return 0;
}

int approvals_write(const struct source *source, const ch_effects *accepted, ch_error *err)
{
    const char *folder = source->public.base;
    return store_item(record_path("folders", folder), key_of(source),
                      accepted->items.count ? effects_to_json(folder, accepted) : NULL, err);
}

void approvals_of_siblings(const struct source *source, struct list *records)
{
    const char *folder = source->public.base;
    const char *all = keep("%s/trust/folders", paths.state);
    const char *repository = paths_repository_of(folder);
    const char *within = within_project(folder);
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored; /* a record that cannot be read approves nothing */
    (void)ch_list_folder(all, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        AUTO_JSON cJSON *items = NULL;
        (void)load_items(keep("%s/%s", all, name), &items, &ignored);
        const cJSON *item = cJSON_GetObjectItemCaseSensitive(items, source->file->file.name);
        if (ch_equal(text_in(item, "repository"), repository) &&
            ch_equal(text_in(item, "within"), within)) {
            ch_effects *record = keep_alloc(sizeof *record);
            effects_from_json(item, true, record);
            list_add(records, record);
        }
    }
}

static const char *pins_path(const ch_pin *pin)
{
    return pin->global ? keep("%s/trust/pins.json", paths.state)
                       : record_path("pins", paths.project);
}

int approvals_read_pin(const ch_pin *pin, const char **value, ch_error *err)
{
    AUTO_JSON cJSON *items = NULL;
    if (load_items(pins_path(pin), &items, err) < 0)
        return -1;
    *value = keep_copy(text_in(items, pin->key));
    return 0;
}

int approvals_write_pin(const ch_pin *pin, ch_error *err)
{
    return store_item(pins_path(pin), pin->key, cJSON_CreateString(pin->value), err);
}
