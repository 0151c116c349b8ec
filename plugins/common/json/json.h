/* Strict JSON on top of cJSON. Text that two parsers could read differently is refused. */
#ifndef CH_JSON_JSON_H
#define CH_JSON_JSON_H

#include "util/strvec.h"

#include <cJSON.h>

enum {
    JSON_DEPTH_LIMIT = 64
};

/* CH_AUTO_JSON cJSON *object = cJSON_CreateObject(); */
#define CH_AUTO_JSON CH_CLEANUP(json_delete)
#define CH_AUTO_DOCUMENT CH_CLEANUP(json_document_free)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define JSON_EACH(item, parent) for (cJSON *item = json_first(parent); item; item = item->next)

typedef struct json_document {
    cJSON *root;
    const char *text; /* borrowed, to find line numbers */
    size_t length;
} json_document;

/* Refuses duplicate keys, NUL (raw or as \u0000), invalid UTF-8, numbers that JSON forbids (such as
 * 01), trailing data and deep nesting. The error starts with "line N: ". */
int json_parse(const char *text, size_t length, json_document *document, ch_error *err);
void json_document_free(json_document *document);
void json_delete(cJSON **item);

/* Like ch_fail(), with the item's "line N: " before the message. */
#define json_fail(document, item, err, ...)                                                        \
    ((void)ch_fail((err), __VA_ARGS__),                                                            \
     ch_fail_within((err), "line %d", json_line((document), (item))))
int json_line(const json_document *document, const cJSON *item);

typedef enum json_type {
    JSON_BOOLEAN,
    JSON_STRING,
    JSON_STRINGS, /* an array of them */
    JSON_ARRAY,
    JSON_OBJECT,
    JSON_ANY,
} json_type;

typedef struct json_field {
    const char *name;
    json_type type;
    const char *mistaken; /* optional: a wrong name that people often use for this key */
} json_field;

/* For settings: the item must be an object with only these keys, of these types or null. Keys are
 * read in any letter case, as cJSON_GetObjectItem() does. An unknown one gets a "did you mean". */
int json_check_fields(const json_document *document, const cJSON *object, const json_field *fields,
                      ch_error *err);

/* These accept a NULL object, and match keys in any letter case. */
cJSON *json_first(const cJSON *parent);
bool json_boolean(const cJSON *object, const char *key, bool fallback);
const char *json_string(const cJSON *object, const char *key);
void json_strings(const cJSON *object, const char *key, ch_strvec *strings);

/* Replaces the member in place, or adds it at the end. The object then owns `value`. */
void json_set(cJSON *object, const char *key, cJSON *value);
/* Return the member. If it is missing or of another type, they first set it to [] or {}. */
cJSON *json_array_at(cJSON *object, const char *key);
cJSON *json_object_at(cJSON *object, const char *key);
cJSON *json_from_list(const char *const *list);
/* For people: indented by two spaces, with a final newline. */
char *json_pretty(const cJSON *item);

#endif
