#include "plan_print.h"

#include "base/ui.h"
#include "plan.h"
#include "runtimes.h"
#include "util/strvec.h"
#include "util/text.h"

#include <cJSON.h>

static cJSON *text_or_null(const char *text)
{
    return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

static bool is_secret(const ch_entry *entry, const struct field *field)
{
    return ch_equal(field->name, "value") &&
           (entry->kind == ch_secret_kind || ((const ch_variable *)entry)->sensitive);
}

static cJSON *field_to_json(const ch_entry *entry, const struct field *field)
{
    const void *at = field_in(entry, field);
    switch (field->type) {
    case FIELD_TEXT:
        return text_or_null(is_secret(entry, field) ? "(hidden)" : *(const char *const *)at);
    case FIELD_LIST: {
        const char *const *list = *(const char *const *const *)at;
        return cJSON_CreateStringArray(list, (int)ch_list_count(list));
    }
    case FIELD_BOOLEAN:
        return cJSON_CreateBool(*(const bool *)at);
    case FIELD_NUMBER:
        return cJSON_CreateNumber(*(const uint32_t *)at);
    case FIELD_AMOUNT:
        return cJSON_CreateNumber((double)*(const uint64_t *)at);
    default:
        return cJSON_CreateString(field->choices[*(const unsigned *)at]);
    }
}

static cJSON *entry_to_json(const ch_entry *entry)
{
    const struct kind *kind = &kinds[entry->kind];
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "kind", kind->name);
    cJSON_AddStringToObject(object, "origin", entry->origin);
    cJSON_AddStringToObject(object, "layer", ch_layer_name(entry->layer));
    cJSON_AddItemToObject(object, "role", text_or_null(entry->role));
    cJSON_AddBoolToObject(object, "pending", entry->flags & CH_ENTRY_PENDING ? 1 : 0);
    for (const struct field *field = kind->fields; field->name; field++)
        cJSON_AddItemToObject(object, field->name, field_to_json(entry, field));
    return object;
}

/* Adds " name=value" to the line, or only the value for an entry's first field. Other fields are
 * left out if they are empty or false. So is a choice that was added after ABI 1.0, if it has its
 * default value, which is 0. */
static void describe_field(const ch_entry *entry, const struct field *field, ch_strbuf *line)
{
    cJSON *value = field_to_json(entry, field);
    CH_AUTO char *quoted = cJSON_PrintUnformatted(value);
    const char *text = cJSON_GetStringValue(value);
    bool first = field == kinds[entry->kind].fields;
    bool is_default =
        field->type == FIELD_CHOICE && field->since_minor && !*(unsigned *)field_in(entry, field);
    if (cJSON_IsTrue(value))
        ch_strbuf_printf(line, " %s", field->name);
    else if (first || (!is_default &&
                       !ch_list_has(CH_LIST("null", "false", "0", "[]", "\"replace\""), quoted)))
        ch_strbuf_printf(line, " %s%s%s", first ? "" : field->name, first ? "" : "=",
                         text && *text && !strpbrk(text, " \"") ? text : quoted);
    cJSON_Delete(value);
}

static void print_entry(const ch_entry *entry)
{
    const struct kind *kind = &kinds[entry->kind];
    CH_AUTO_STRBUF ch_strbuf line = {0};
    for (const struct field *field = kind->fields; field->name; field++)
        describe_field(entry, field, &line);
    ui_print("%-9s%s  [%s%s]", kind->name, ch_strbuf_text(&line), entry->origin,
             entry->flags & CH_ENTRY_PENDING ? ", pending" : "");
}

void plan_print(const ch_plan *plan, const char *runtime, const char *agent, bool as_json)
{
    cJSON *whole = cJSON_CreateObject();
    cJSON_AddStringToObject(whole, "runtime", runtime);
    const char *wall = runtimes_wall_name(runtimes_wall(plan));
    cJSON_AddStringToObject(whole, "wall", wall);
    cJSON_AddItemToObject(whole, "agent", text_or_null(agent));
    cJSON *entries = cJSON_AddArrayToObject(whole, "entries");
    if (!as_json) {
        ui_print("%-9s %s", "runtime", runtime);
        ui_print("%-9s %s", "agent", agent ? agent : "none");
        ui_print("%-9s %s", "wall", wall);
    }
    for (ch_entry_kind kind = 0; (size_t)kind < KIND_COUNT; kind++) {
        for (const ch_entry *entry = NULL; (entry = plan_next(plan, kind, entry));) {
            if (as_json)
                cJSON_AddItemToArray(entries, entry_to_json(entry));
            else
                print_entry(entry);
        }
    }
    CH_AUTO char *text = as_json ? cJSON_Print(whole) : NULL;
    if (text)
        puts(text);
    cJSON_Delete(whole);
}
