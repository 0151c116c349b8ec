#include "util/strvec.h"

#include "util/strbuf.h"
#include "util/text.h"

#include <ctype.h>
#include <strings.h>

void ch_strvec_adopt(ch_strvec *vector, char *text)
{
    if (vector->count + 2 > vector->capacity) {
        vector->capacity = vector->capacity * 2 + 8;
        vector->items = ch_resize(vector->items, vector->capacity, sizeof(char *));
    }
    vector->items[vector->count++] = text;
    vector->items[vector->count] = NULL;
}

void ch_strvec_extend(ch_strvec *vector, const char *const *list)
{
    CH_EACH_STRING (text, list)
        ch_strvec_adopt(vector, ch_copy(text));
}

void ch_strvec_pushf(ch_strvec *vector, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ch_strvec_adopt(vector, ch_vformat(format, arguments));
    va_end(arguments);
}

void ch_strvec_split(ch_strvec *vector, const char *text, const char *separators)
{
    while (text && *text) {
        size_t length = strcspn(text, separators);
        CH_AUTO char *part = ch_copy_n(text, length);
        if (*ch_trim(part))
            ch_strvec_adopt(vector, CH_TAKE(part));
        text += length + (text[length] != '\0');
    }
}

int ch_strvec_split_quoted(ch_strvec *vector, const char *text, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf word = {0};
    char quote = '\0';
    for (; *text; text++) {
        if (quote && *text == quote) {
            quote = '\0';
        } else if (!quote && (*text == '"' || *text == '\'')) {
            quote = *text;
            ch_strbuf_puts(&word, ""); /* "" is a word too */
        } else if (quote || !isspace((unsigned char)*text)) {
            ch_strbuf_add(&word, text, 1);
        } else if (word.data) {
            ch_strvec_adopt(vector, ch_strbuf_take(&word));
        }
    }
    if (quote)
        return ch_fail(err, "a %c quote is never closed", quote);
    if (word.data)
        ch_strvec_adopt(vector, ch_strbuf_take(&word));
    return 0;
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void ch_strvec_sort(ch_strvec *vector)
{
    if (vector->count)
        qsort(vector->items, vector->count, sizeof(char *), compare_strings);
}

const char *const *ch_strvec_list(const ch_strvec *vector)
{
    static const char *const empty[] = {NULL};
    return vector->items ? (const char *const *)vector->items : empty;
}

void ch_strvec_free(ch_strvec *vector)
{
    for (size_t i = 0; i < vector->count; i++)
        free(vector->items[i]);
    free(vector->items);
    *vector = (ch_strvec){0};
}

size_t ch_list_count(const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

bool ch_list_has(const char *const *list, const char *text)
{
    CH_EACH_STRING (item, list)
        if (strcmp(item, text) == 0)
            return true;
    return false;
}

bool ch_list_has_any_case(const char *const *list, const char *text)
{
    CH_EACH_STRING (item, list)
        if (strcasecmp(item, text) == 0)
            return true;
    return false;
}

char *ch_list_join(const char *const *list, const char *separator)
{
    ch_strbuf joined = {0};
    for (size_t i = 0; list && list[i]; i++)
        ch_strbuf_printf(&joined, "%s%s", i ? separator : "", list[i]);
    return ch_strbuf_take(&joined);
}
