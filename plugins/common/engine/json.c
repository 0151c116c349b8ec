/* Looks up values in an engine's JSON by dotted paths, such as "host.arch". */
#include "json.h"

#include "util/file.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 16 << 20
};

void engine_free_json(cJSON **json)
{
    cJSON_Delete(*json);
    *json = NULL;
}

const cJSON *engine_member(const cJSON *json, const char *path)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_split(&names, path, ".");
    CH_EACH_STRING (name, ch_strvec_list(&names))
        json = cJSON_GetObjectItem(json, name);
    return json;
}

const char *engine_text(const cJSON *json, const char *path)
{
    const char *text = cJSON_GetStringValue(engine_member(json, path));
    return text ? text : "";
}

bool engine_flag(const cJSON *json, const char *path)
{
    return cJSON_IsTrue(engine_member(json, path));
}

bool engine_list_has(const cJSON *json, const char *path, const char *text)
{
    const cJSON *list = engine_member(json, path);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (ch_equal(cJSON_GetStringValue(item), text))
            return true;
    return false;
}

cJSON *engine_read_json(const char *path)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    return ch_read_file(path, FILE_LIMIT, &text, &ignored) > 0 ? cJSON_Parse(text.data) : NULL;
}
