/* NOLINTBEGIN(misc-no-recursion): the tables and the parser limit the depth */
#include "fields.h"

#include "util/text.h"

#include <strings.h>

/* Finds the field for a key in any ASCII letter case, and changes the key to the table's
 * spelling. */
static const struct field *find_field(const struct field *fields, char *key)
{
    size_t length = strlen(key);
    for (const struct field *field = fields; field->names; field++) {
        const struct field *found =
            field->kind == FIELD_MORE ? find_field(field->members, key) : NULL;
        if (found)
            return found;
        for (const char *name = field->names; *name; name += strspn(name, " ")) {
            size_t name_length = strcspn(name, " ");
            if (name_length == length && strncasecmp(name, key, length) == 0) {
                memcpy(key, name, length);
                return field;
            }
            name += name_length;
        }
    }
    return NULL;
}

static bool is_empty(const cJSON *item)
{
    if (cJSON_IsObject(item)) {
        JSON_EACH (member, item)
            if (!is_empty(member))
                return false;
        return true;
    }
    return !item->child && !cJSON_IsTrue(item) && !*text_of(item) &&
           !(cJSON_IsNumber(item) && item->valuedouble != 0);
}

static bool has_type(const cJSON *item, enum field_kind kind)
{
    switch (kind) {
    case FIELD_FLAG:
        return cJSON_IsBool(item);
    case FIELD_TEXT:
        return cJSON_IsString(item);
    case FIELD_TEXTS:
        JSON_EACH (element, item)
            if (!cJSON_IsString(element))
                return false;
        return cJSON_IsArray(item);
    case FIELD_OBJECTS:
        return cJSON_IsArray(item);
    default:
        return cJSON_IsObject(item);
    }
}

static int check_inside(struct review *review, cJSON *item, const struct field *field,
                        const char *name)
{
    if (!has_type(item, field->kind))
        return malformed(review, "%s has a value of the wrong type", name);
    if (field->kind == FIELD_OBJECT)
        return check_fields(review, item, field->members, name);
    JSON_EACH (element, field->members ? item : NULL) {
        if (field->kind == FIELD_MAP && cJSON_IsNull(element))
            element->type = cJSON_Object;
        if (check_fields(review, element, field->members, name) < 0)
            return -1;
    }
    return 0;
}

/* Gives 1 if the member stays, and 0 if it goes. */
static int check_member(struct review *review, cJSON *item, const struct field *field,
                        const char *where)
{
    CH_AUTO char *name = ch_format("%s%s%s", where, *where ? "." : "", item->string);
    if (cJSON_IsNull(item) || (field && field->kind == FIELD_DROPPED))
        return 0;
    if (field && field->kind == FIELD_FREE)
        return 1;
    if (field && field->kind >= FIELD_FLAG)
        return check_inside(review, item, field, name) < 0 ? -1 : 1;
    if (field && has_word(field->harmless, text_of(item)))
        return 1;
    /* An empty value is dropped and not passed on, since it can differ from a missing one: an empty
     * MaskedPaths would turn the engine's default masks off. */
    if (is_empty(item))
        return 0;
    if (!field)
        return refuse(review, "%s is not a field that the broker can judge", name);
    if (field->kind == FIELD_REFUSED)
        return refuse(review, "%s cannot be kept within the sandbox", name);
    return need_waiver(review, field->guard, "%s", name) < 0 ? -1 : 1;
}

int check_fields(struct review *review, cJSON *object, const struct field *fields,
                 const char *where)
{
    if (!cJSON_IsObject(object))
        return malformed(review, "%s must be a JSON object", *where ? where : "the body");
    for (cJSON *item = object->child, *next; item; item = next) {
        next = item->next;
        const struct field *field = find_field(fields, item->string);
        if (field && MEMBER(object, item->string) != item)
            return malformed(review, "%s is given twice", item->string);
        int stays = check_member(review, item, field, where);
        if (stays < 0)
            return -1;
        if (!stays)
            cJSON_Delete(cJSON_DetachItemViaPointer(object, item));
    }
    return 0;
}
/* NOLINTEND(misc-no-recursion) */
