#include "target.h"

#include "util/text.h"

#include <ctype.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    PATH_LIMIT = 1024,
    SEGMENT_LIMIT = 24,
};

/* NULL if an escape is broken, or stands for NUL. */
static char *decode(const char *text, size_t length)
{
    CH_AUTO char *plain = ch_alloc(length + 1);
    char *end = plain;
    for (size_t i = 0; i < length; i++, end++) {
        *end = (char)(text[i] == '+' ? ' ' : text[i]);
        if (*end != '%')
            continue;
        if (i + 2 >= length || !isxdigit((unsigned char)text[i + 1]) ||
            !isxdigit((unsigned char)text[i + 2]))
            return NULL;
        *end = (char)strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
        if (!*end)
            return NULL;
        i += 2;
    }
    return CH_TAKE(plain);
}

/* Whether the path has no empty or dot segment and no unusual character, so that no engine would
 * normalise it into another path. */
static bool is_plain_path(const char *path)
{
    if (strlen(path) > PATH_LIMIT || *path != '/')
        return false;
    for (size_t count = 0; *path == '/' && count < SEGMENT_LIMIT; count++) {
        size_t length = strspn(++path, PLAIN ":@");
        if (strspn(path, ".") >= length)
            return false;
        path += length;
    }
    return !*path;
}

static bool starts_with_version(const char *path)
{
    return path[0] && path[1] == 'v' && (isdigit((unsigned char)path[2]) || path[2] == '.');
}

static int split_version(const char *path, struct target *target, ch_error *err)
{
    size_t length = starts_with_version(path) ? 1 + strcspn(path + 1, "/") : 0;
    target->version = ch_copy_n(path, length);
    target->path = ch_copy(path + length);
    const char *digits = ch_skip_prefix(target->version, "/v1.");
    uint64_t minor = 0;
    if (length && (!digits || !ch_parse_number(digits, 999, &minor) || minor < OLDEST_API_MINOR ||
                   !*target->path || starts_with_version(target->path)))
        return ch_fail(err, "the path must start with one API version from 1.%d on, or with none",
                       OLDEST_API_MINOR);
    return 0;
}

static int parse_query(const char *text, struct target *target, ch_error *err)
{
    while (*text) {
        text++;
        size_t length = strcspn(text, "&");
        size_t key_length = strcspn(text, "&=");
        size_t skipped = key_length + (key_length < length);
        CH_AUTO char *key = decode(text, key_length);
        CH_AUTO char *value = decode(text + skipped, length - skipped);
        if (!key || !value)
            return ch_fail(err, "the query has a broken %% escape");
        if (target->keys.count == PARAMETER_LIMIT)
            return ch_fail(err, "the query has over %d parameters", PARAMETER_LIMIT);
        ch_strvec_adopt(&target->keys, CH_TAKE(key));
        ch_strvec_adopt(&target->values, CH_TAKE(value));
        text += length;
    }
    return 0;
}

int target_parse(const char *text, struct target *target, ch_error *err)
{
    size_t length = strcspn(text, "?");
    CH_AUTO char *path = decode(text, length);
    if (!path || !is_plain_path(path))
        return ch_fail(err, "the path is too long, or has an empty part, dots or odd characters");
    if (split_version(path, target, err) < 0)
        return -1;
    return parse_query(text + length, target, err);
}

char *query_encode(const char *text)
{
    ch_strbuf encoded = {0};
    for (; *text; text++) {
        if (strchr(PLAIN, *text))
            ch_strbuf_add(&encoded, text, 1);
        else
            ch_strbuf_printf(&encoded, "%%%02X", (unsigned char)*text);
    }
    return ch_strbuf_take(&encoded);
}

char *target_write(const struct target *target)
{
    ch_strbuf text = {0};
    ch_strbuf_printf(&text, "%s%s", target->version, target->path);
    for (size_t i = 0; i < target->keys.count; i++) {
        CH_AUTO char *key = query_encode(target->keys.items[i]);
        CH_AUTO char *value = query_encode(target->values.items[i]);
        ch_strbuf_printf(&text, "%c%s=%s", i ? '&' : '?', key, value);
    }
    return ch_strbuf_take(&text);
}

void target_free(struct target *target)
{
    free(target->version);
    free(target->path);
    ch_strvec_free(&target->keys);
    ch_strvec_free(&target->values);
    *target = (struct target){0};
}

const char *target_get(const struct target *target, const char *key)
{
    for (size_t i = 0; i < target->keys.count; i++)
        if (ch_equal(target->keys.items[i], key))
            return target->values.items[i];
    return "";
}

bool has_word(const char *words, const char *word)
{
    for (size_t length; words && *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static void filter(struct target *target, const char *listed, const char *unwanted)
{
    CH_AUTO_STRVEC ch_strvec keys = target->keys;
    CH_AUTO_STRVEC ch_strvec values = target->values;
    target->keys = target->values = (ch_strvec){0};
    for (size_t i = 0; i < keys.count; i++) {
        const char *key = keys.items[i];
        CH_AUTO char *repeating = ch_format("%s[]", key);
        bool first = !ch_list_has(ch_strvec_list(&target->keys), key);
        if (unwanted ? !ch_equal(key, unwanted)
                     : has_word(listed, repeating) || (first && has_word(listed, key))) {
            ch_strvec_push(&target->keys, key);
            ch_strvec_push(&target->values, values.items[i]);
        }
    }
}

void target_keep(struct target *target, const char *keys)
{
    filter(target, keys, NULL);
}

void target_set(struct target *target, const char *key, const char *value)
{
    char *copy = ch_copy(value);
    filter(target, NULL, key);
    if (copy) {
        ch_strvec_push(&target->keys, key);
        ch_strvec_adopt(&target->values, copy);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each star, over at most SEGMENT_LIMIT segments */
bool path_matches(const char *pattern, const char *path, char **subject)
{
    size_t literal = strcspn(pattern, "*");
    if (!pattern[literal])
        return ch_equal(pattern, path);
    if (strncmp(pattern, path, literal) != 0)
        return false;
    size_t stars = strspn(pattern + literal, "*");
    const char *start = path + literal;
    for (const char *end = start; *end;) {
        end += 1 + strcspn(end + 1, "/");
        if (path_matches(pattern + literal + stars, end, NULL)) {
            if (subject)
                *subject = ch_copy_n(start, (size_t)(end - start));
            return true;
        }
        if (stars == 1)
            break;
    }
    return false;
}
