#include "util/text.h"

#include <ctype.h>
#include <strings.h>

bool ch_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool ch_equal_any_case(const char *left, const char *right)
{
    return left && right ? strcasecmp(left, right) == 0 : left == right;
}

const char *ch_skip_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool ch_has_suffix(const char *text, const char *suffix)
{
    size_t whole = strlen(text);
    size_t length = strlen(suffix);
    return whole >= length && strcmp(text + whole - length, suffix) == 0;
}

char *ch_trim(char *text)
{
    size_t start = 0;
    size_t end = strlen(text);
    while (end > 0 && isspace((unsigned char)text[end - 1]))
        end--;
    while (start < end && isspace((unsigned char)text[start]))
        start++;
    memmove(text, text + start, end - start);
    text[end - start] = '\0';
    return text;
}

char *ch_trim_typed(char *text)
{
    static const char *const blanks[] = {"\u00A0", "\u2002", "\u2003", "\u2007", "\u2009",
                                         "\u200B", "\u200E", "\u200F", "\u202F", "\u2060",
                                         "\u3000", "\uFEFF", NULL};
    const char *start = ch_trim(text);
    size_t length = strlen(text);
    /* The search starts again after each blank that is removed. */
    for (const char *const *blank = blanks; *blank && length;) {
        size_t size = strlen(*blank);
        size_t front = isspace((unsigned char)*start) ? 1 : 0;
        size_t back = isspace((unsigned char)start[length - 1]) ? 1 : 0;
        if (size <= length && memcmp(start, *blank, size) == 0)
            front = size;
        if (size <= length && memcmp(start + length - size, *blank, size) == 0)
            back = size;
        start += front;
        length -= front ? front : back;
        blank = front || back ? blanks : blank + 1;
    }
    memmove(text, start, length);
    text[length] = '\0';
    return text;
}

char *ch_lower(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text;
}

const char *ch_getenv(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool ch_parse_number(const char *text, uint64_t most, uint64_t *number)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return errno == 0 && *end == '\0' && *number <= most;
}

int ch_clean_text(ch_strbuf *text, ch_error *err)
{
    ch_strbuf_puts(text, "");
    /* These are the byte order marks of UTF-16. */
    if (ch_skip_prefix(text->data, "\xFF\xFE") || ch_skip_prefix(text->data, "\xFE\xFF"))
        return ch_fail(err, "it is saved as UTF-16; save it as UTF-8");
    if (memchr(text->data, '\0', text->length))
        return ch_fail(err, "it holds a NUL byte, so it is not text; save it as UTF-8");
    if (ch_skip_prefix(text->data, "\xEF\xBB\xBF"))
        ch_strbuf_consume(text, 3);
    size_t kept = 0;
    for (const char *at = text->data; *at; at++) {
        if (*at != '\r')
            text->data[kept++] = *at;
        else if (at[1] != '\n')
            text->data[kept++] = '\n';
    }
    ch_strbuf_truncate(text, kept);
    return 0;
}

/* Gives the character's length in bytes, or 0 if it is not well-formed UTF-8. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    /* The lowest code point for each length. A lower one is an overlong encoding. */
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xC0 || *at > 0xF4)
        return 0;
    size_t length = 2 + (*at >= 0xE0) + (*at >= 0xF0);
    *code &= 0xFFU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

bool ch_is_utf8(const char *text)
{
    uint32_t code;
    for (size_t length; *text; text += length)
        if (!(length = decode((const unsigned char *)text, &code)))
            return false;
    return true;
}

/* The C0 and C1 controls, line and paragraph separators, and the marks that change text
 * direction. */
static bool is_control_character(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *ch_printable(const char *text, bool lines)
{
    ch_strbuf safe = {0};
    while (*text) {
        uint32_t code;
        size_t length = decode((const unsigned char *)text, &code);
        if (length && (!is_control_character(code) || (lines && code == '\n')))
            ch_strbuf_add(&safe, text, length);
        else
            ch_strbuf_puts(&safe, "?");
        text += length ? length : 1;
    }
    return ch_strbuf_take(&safe);
}

enum {
    LONGEST_WORD = 64
};

/* The edit distance, in any letter case. */
static size_t distance(const char *left, const char *right)
{
    size_t row[LONGEST_WORD + 1];
    size_t width = strnlen(right, LONGEST_WORD);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; left[i] && i < LONGEST_WORD; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            bool same = tolower((unsigned char)left[i]) == tolower((unsigned char)right[j - 1]);
            size_t gap = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            size_t swap = diagonal + !same;
            diagonal = row[j];
            row[j] = swap < gap ? swap : gap;
        }
    }
    return row[width];
}

const char *ch_closest(const char *word, const char *const *candidates)
{
    const char *best = NULL;
    size_t least = strlen(word) / 2 + 1;
    CH_EACH_STRING (candidate, candidates) {
        size_t edits = distance(word, candidate);
        if (edits < least) {
            least = edits;
            best = candidate;
        }
    }
    return best;
}

const char *ch_layer_name(ch_layer layer)
{
    static const char *const names[] = {"default", "system", "global", "parent folder",
                                        "local",   "flag",   "policy"};
    return (size_t)layer < CH_COUNT(names) ? names[layer] : "unknown";
}
