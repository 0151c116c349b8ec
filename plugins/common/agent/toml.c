#include "common/agent/toml.h"

#include "util/strvec.h"
#include "util/text.h"

#define BARE_KEY "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    DEPTH_LIMIT = 32
};

/* Each reader moves `*at` past what it read, and gives NULL or false if that is not TOML. */
static cJSON *read_value(const char **at, size_t depth);

static bool take(const char **at, const char *word)
{
    *at += strspn(*at, " \t");
    const char *rest = ch_skip_prefix(*at, word);
    *at = rest ? rest : *at;
    return rest != NULL;
}

static void skip_blank_lines(const char **at)
{
    while (*(*at += strspn(*at, " \t\n")) == '#')
        *at += strcspn(*at, "\n");
}

/* Spells a string's character, or its escape, as JSON does. */
static void add_character(const char **at, bool literal, ch_strbuf *json)
{
    char character = *(*at)++;
    if (character == '\\' && !literal && (*at)[strspn(*at, " \t")] == '\n')
        *at += strspn(*at, " \t\n");
    else if (character == '\\' && !literal && **at)
        ch_strbuf_printf(json, "\\%c", *(*at)++);
    else if ((unsigned char)character < ' ' || character == '"' || character == '\\')
        ch_strbuf_printf(json, "\\u%04x", (unsigned)character);
    else
        ch_strbuf_add(json, &character, 1);
}

static cJSON *read_string(const char **at)
{
    char quote = **at;
    size_t width = (*at)[1] == quote && (*at)[2] == quote ? 3 : 1;
    *at += width;
    *at += width == 3 && **at == '\n';
    CH_AUTO_STRBUF ch_strbuf json = {0};
    ch_strbuf_puts(&json, "\"");
    for (size_t run;
         (run = strspn(*at, (char[]){quote, '\0'})) < width || (width == 3 && run > 3);) {
        if (!**at || (**at == '\n' && width == 1))
            return NULL;
        add_character(at, quote == '\'', &json);
    }
    *at += width;
    ch_strbuf_puts(&json, "\"");
    return cJSON_Parse(json.data);
}

/* Adds the parts of a dotted key. */
static bool read_key(const char **at, ch_strvec *path)
{
    do {
        *at += strspn(*at, " \t");
        size_t length = strspn(*at, BARE_KEY);
        cJSON *quoted = **at == '"' || **at == '\'' ? read_string(at) : NULL;
        if (!length && !quoted)
            return false;
        ch_strvec_adopt(path, quoted ? ch_copy(quoted->valuestring) : ch_copy_n(*at, length));
        cJSON_Delete(quoted);
        *at += length;
    } while (path->count < DEPTH_LIMIT && take(at, "."));
    return true;
}

/* Owns the value from now on. Of two for one key, the later stays. */
static bool put(cJSON *table, const char *const *path, cJSON *value)
{
    for (; path[0] && path[1] && cJSON_IsObject(table); path++) {
        cJSON *inner = cJSON_GetObjectItemCaseSensitive(table, path[0]);
        table = inner ? inner : cJSON_AddObjectToObject(table, path[0]);
    }
    if (!value || !cJSON_IsObject(table)) {
        cJSON_Delete(value);
        return false;
    }
    cJSON_DeleteItemFromObjectCaseSensitive(table, path[0]);
    return cJSON_AddItemToObject(table, path[0], value);
}

/* NOLINTBEGIN(misc-no-recursion): values nest, up to DEPTH_LIMIT */
static bool read_member(const char **at, cJSON *collection, size_t depth)
{
    if (cJSON_IsArray(collection))
        return cJSON_AddItemToArray(collection, read_value(at, depth));
    CH_AUTO_STRVEC ch_strvec path = {0};
    return read_key(at, &path) && take(at, "=") &&
           put(collection, ch_strvec_list(&path), read_value(at, depth + path.count));
}

static cJSON *read_collection(const char **at, cJSON *collection, const char *end, size_t depth)
{
    for (bool more = true;; more = take(at, ",")) {
        skip_blank_lines(at);
        if (take(at, end))
            return collection;
        if (!more || depth > DEPTH_LIMIT || !read_member(at, collection, depth))
            break;
        skip_blank_lines(at);
    }
    cJSON_Delete(collection);
    return NULL;
}

static cJSON *read_value(const char **at, size_t depth)
{
    if (take(at, "["))
        return read_collection(at, cJSON_CreateArray(), "]", depth + 1);
    if (take(at, "{"))
        return read_collection(at, cJSON_CreateObject(), "}", depth + 1);
    if (**at == '"' || **at == '\'')
        return read_string(at);
    size_t length = strspn(*at, BARE_KEY "+.: ");
    CH_AUTO char *word = ch_trim(ch_copy_n(*at, length));
    *at += length;
    return length ? cJSON_CreateRaw(word) : NULL;
}

static void write_string(const char *string, ch_strbuf *text)
{
    cJSON *item = cJSON_CreateString(string);
    CH_AUTO char *json = cJSON_PrintUnformatted(item); /* which is TOML too */
    ch_strbuf_puts(text, json ? json : "\"\"");
    cJSON_Delete(item);
}

static void write_item(const cJSON *item, ch_strbuf *text)
{
    if (item->string) {
        write_string(item->string, text);
        ch_strbuf_puts(text, " = ");
    }
    if (cJSON_IsString(item) || cJSON_IsRaw(item)) {
        if (cJSON_IsRaw(item))
            ch_strbuf_puts(text, item->valuestring);
        else
            write_string(item->valuestring, text);
        return;
    }
    ch_strbuf_puts(text, cJSON_IsArray(item) ? "[" : "{");
    for (const cJSON *member = item->child; member; member = member->next) {
        write_item(member, text);
        ch_strbuf_puts(text, member->next ? ", " : "");
    }
    ch_strbuf_puts(text, cJSON_IsArray(item) ? "]" : "}");
}
/* NOLINTEND(misc-no-recursion) */

/* A heading, or a key with its value. Says whether it belongs to the table `name`. */
static bool read_statement(const char **at, const char *name, ch_strvec *heading, cJSON *root,
                           bool *ours)
{
    bool array = take(at, "[[");
    if (array || take(at, "[")) {
        ch_strvec_free(heading);
        if (!read_key(at, heading))
            return false;
        *ours = ch_equal(heading->items[0], name);
        return take(at, array ? "]]" : "]") && !(array && *ours);
    }
    CH_AUTO_STRVEC ch_strvec path = {0};
    ch_strvec_extend(&path, ch_strvec_list(heading));
    if (!read_key(at, &path) || !take(at, "="))
        return false;
    *ours = ch_equal(path.items[0], name);
    cJSON *value = read_value(at, path.count);
    if (*ours)
        return put(root, ch_strvec_list(&path), value);
    bool good = value != NULL;
    cJSON_Delete(value);
    return good;
}

static int fail_at(const char *text, const char *at, ch_error *err)
{
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return ch_fail(err, "line %zu is not TOML that can be read here", line);
}

int toml_take_table(const char *text, const char *name, cJSON *table, ch_strbuf *rest,
                    ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec heading = {0};
    cJSON *root = cJSON_CreateObject();
    int result = 0;
    for (const char *at = text, *start = text; *at && result == 0; start = at) {
        bool ours = false;
        skip_blank_lines(&at);
        if (*at && !read_statement(&at, name, &heading, root, &ours))
            result = fail_at(text, at, err);
        if (take(&at, "#"))
            at += strcspn(at, "\n");
        if (!take(&at, "\n") && *at)
            result = fail_at(text, at, err);
        if (!ours)
            ch_strbuf_add(rest, start, (size_t)(at - start));
    }
    const cJSON *members = cJSON_IsObject(root->child) ? root->child->child : NULL;
    for (; members; members = members->next)
        cJSON_AddItemToObject(table, members->string, cJSON_Duplicate(members, true));
    cJSON_Delete(root);
    return result;
}

void toml_write_table(const char *name, const cJSON *table, ch_strbuf *text)
{
    for (const cJSON *inner = table->child; inner; inner = inner->next) {
        if (!cJSON_IsObject(inner))
            continue;
        ch_strbuf_printf(text, "\n[%s.", name);
        write_string(inner->string, text);
        ch_strbuf_puts(text, "]\n");
        for (const cJSON *item = inner->child; item; item = item->next) {
            write_item(item, text);
            ch_strbuf_puts(text, "\n");
        }
    }
}
