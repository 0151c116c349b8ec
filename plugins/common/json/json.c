/* Reading and changing the members of parsed JSON. */
#include "common/json/json.h"

#include "util/text.h"

void json_delete(cJSON **item)
{
    cJSON_Delete(CH_TAKE(*item));
}

cJSON *json_first(const cJSON *parent)
{
    return parent ? parent->child : NULL;
}

static cJSON_bool is_strings(const cJSON *item)
{
    JSON_EACH (child, item)
        if (!cJSON_IsString(child))
            return false;
    return cJSON_IsArray(item);
}

static const struct {
    cJSON_bool (*test)(const cJSON *item);
    const char *name;
} types[] = {
    [JSON_BOOLEAN] = {cJSON_IsBool, "true or false, without quotes"},
    [JSON_STRING] = {cJSON_IsString, "text in double quotes"},
    [JSON_STRINGS] = {is_strings, "a list of strings, such as [\"a\", \"b\"]"},
    [JSON_ARRAY] = {cJSON_IsArray, "a list in [ ]"},
    [JSON_OBJECT] = {cJSON_IsObject, "an object in { }"},
    [JSON_ANY] = {NULL, NULL},
};

/* Whether two keys are equal apart from letter case and the separators '_', '-' and space. */
static bool same_words(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "_- ");
        right += strspn(right, "_- ");
        if (!*left || !*right || (*left | ' ') != (*right | ' '))
            return !*left && !*right;
    }
}

static int fail_unknown(const json_document *document, const cJSON *item, const json_field *fields,
                        ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    const char *meant = NULL;
    for (const json_field *field = fields; field->name; field++) {
        ch_strvec_push(&names, field->name);
        if (same_words(item->string, field->name) ||
            (field->mistaken && same_words(item->string, field->mistaken)))
            meant = field->name;
    }
    if (meant || (meant = ch_closest(item->string, ch_strvec_list(&names))))
        return json_fail(document, item, err, "unknown key \"%.100s\"; did you mean \"%s\"?",
                         item->string, meant);
    CH_AUTO char *known = ch_list_join(ch_strvec_list(&names), ", ");
    return json_fail(document, item, err, "unknown key \"%.100s\"; the keys are %s", item->string,
                     known);
}

int json_check_fields(const json_document *document, const cJSON *object, const json_field *fields,
                      ch_error *err)
{
    if (!cJSON_IsObject(object))
        return json_fail(document, object, err, "expected an object in { }");
    JSON_EACH (item, object) {
        const json_field *field = fields;
        while (field->name && !ch_equal_any_case(field->name, item->string))
            field++;
        if (!field->name)
            return fail_unknown(document, item, fields, err);
        if (cJSON_GetObjectItem(object, field->name) != item)
            return json_fail(document, item, err, "the key \"%s\" appears twice", field->name);
        if (types[field->type].test && !cJSON_IsNull(item) && !types[field->type].test(item))
            return json_fail(document, item, err, "\"%s\" must be %s", field->name,
                             types[field->type].name);
    }
    return 0;
}

bool json_boolean(const cJSON *object, const char *key, bool fallback)
{
    const cJSON *item = cJSON_GetObjectItem(object, key);
    return cJSON_IsBool(item) ? cJSON_IsTrue(item) : fallback;
}

const char *json_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
}

void json_strings(const cJSON *object, const char *key, ch_strvec *strings)
{
    JSON_EACH (item, cJSON_GetObjectItem(object, key))
        ch_strvec_push(strings, cJSON_GetStringValue(item));
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    if (cJSON_GetObjectItem(object, key))
        cJSON_ReplaceItemInObject(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
}

cJSON *json_array_at(cJSON *object, const char *key)
{
    if (!cJSON_IsArray(cJSON_GetObjectItem(object, key)))
        json_set(object, key, cJSON_CreateArray());
    return cJSON_GetObjectItem(object, key);
}

cJSON *json_object_at(cJSON *object, const char *key)
{
    if (!cJSON_IsObject(cJSON_GetObjectItem(object, key)))
        json_set(object, key, cJSON_CreateObject());
    return cJSON_GetObjectItem(object, key);
}

cJSON *json_from_list(const char *const *list)
{
    cJSON *array = cJSON_CreateArray();
    CH_EACH_STRING (text, list)
        cJSON_AddItemToArray(array, cJSON_CreateString(text));
    return array;
}

/* cJSON indents with tabs and escapes the tabs inside strings, so every raw tab can be replaced. */
char *json_pretty(const cJSON *item)
{
    CH_AUTO char *tabbed = cJSON_Print(item);
    ch_strbuf text = {0};
    for (const char *at = tabbed; *at; at++)
        if (*at == '\t')
            ch_strbuf_puts(&text, at[-1] == ':' ? " " : "  ");
        else
            ch_strbuf_add(&text, at, 1);
    ch_strbuf_puts(&text, "\n");
    return ch_strbuf_take(&text);
}
