#include "redact.h"

#include "util/text.h"

#include <ctype.h>

/* The length of the prefix, such as "gho_", that a secret shares with its placeholder. It ends at a
 * "_" or "-", so that a next character which matches by chance does not count. */
static size_t known_prefix(const char *real, const char *shown)
{
    size_t length = 0;
    for (size_t i = 0; real[i] && real[i] == shown[i]; i++)
        if (real[i] == '_' || real[i] == '-')
            length = i + 1;
    return length;
}

void redact_add_text(redactor *self, const char *real, const char *shown)
{
    size_t length = strlen(real);
    for (size_t i = 0; i < self->count; i++)
        if (ch_equal(self->pairs[i].real, real))
            return;
    self->pairs = ch_resize(self->pairs, self->count + 1, sizeof *self->pairs);
    self->pairs[self->count++] =
        (redact_pair){ch_copy(real), ch_copy(shown), length, known_prefix(real, shown)};
    self->longest = length > self->longest ? length : self->longest;
    self->changes_length |= length != strlen(shown);
}

typedef enum escape_style {
    BACKSLASH,
    PERCENT_UPPER,
    PERCENT_LOWER,
    UNICODE,
} escape_style;

#define URL_RESERVED " !\"#$%&'()*+,:;<=>?@[\\]^`{|}"

/* Encoders differ in which characters they escape. */
static const struct {
    escape_style style;
    const char *characters;
} spellings[] = {
    {BACKSLASH, "\"\\"},
    {BACKSLASH, "\"\\/"},
    {UNICODE, "<>&"},
    {PERCENT_UPPER, URL_RESERVED "/"},
    {PERCENT_UPPER, URL_RESERVED},
    {PERCENT_LOWER, URL_RESERVED "/"},
};

static void add_escape(ch_strbuf *text, escape_style style, unsigned char character)
{
    if (style == BACKSLASH)
        ch_strbuf_printf(text, "\\%c", character);
    else if (style == UNICODE)
        ch_strbuf_printf(text, "\\u%04x", character);
    else
        ch_strbuf_printf(text, style == PERCENT_UPPER ? "%%%02X" : "%%%02x", character);
}

void redact_add_secret(redactor *self, const char *value, const char *placeholder)
{
    if (strlen(value) < REDACT_SHORTEST)
        return;
    redact_add_text(self, value, placeholder);
    for (size_t i = 0; i < CH_COUNT(spellings); i++) {
        CH_AUTO_STRBUF ch_strbuf text = {0};
        if (!strpbrk(value, spellings[i].characters))
            continue;
        for (const char *at = value; *at; at++)
            if (strchr(spellings[i].characters, *at))
                add_escape(&text, spellings[i].style, (unsigned char)*at);
            else
                ch_strbuf_add(&text, at, 1);
        redact_add_text(self, text.data, placeholder);
    }
}

static bool may_be_in(const redact_pair *pair, char character)
{
    return isalnum((unsigned char)character) ||
           (character && (strchr("-_.~+/=", character) || strchr(pair->real, character)));
}

/* Returns the offset of the final bytes that could be the start of a secret, and so must wait for
 * more. The sandbox can see what is held back, so this compares only the public prefix and the
 * kinds of character. Comparing with the secret would let it guess one character at a time. */
static size_t start_of_held_end(const redactor *self, const char *bytes, size_t length)
{
    size_t held = 0;
    for (const redact_pair *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        for (size_t tail = 1; tail < pair->length && tail <= length; tail++) {
            const char *start = bytes + length - tail;
            if (!may_be_in(pair, *start))
                break;
            size_t known = tail < pair->known_prefix ? tail : pair->known_prefix;
            if (tail > held && memcmp(start, pair->real, known) == 0)
                held = tail;
        }
    }
    return length - held;
}

/* Finds the earliest secret at or after `from`, and the longer one if two start at the same place.
 * `fresh` discards the positions that were remembered from the last call. */
static const redact_pair *next_match(redactor *self, const char *from, const char *end, bool fresh)
{
    const redact_pair *first = NULL;
    for (redact_pair *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        if (fresh || (pair->next && pair->next < from))
            pair->next = memmem(from, (size_t)(end - from), pair->real, pair->length);
        if (pair->next && (!first || pair->next < first->next ||
                           (pair->next == first->next && pair->length > first->length)))
            first = pair;
    }
    return first;
}

static void add_replacement(const redactor *self, const redact_pair *pair, http_buffer *out)
{
    size_t have = strlen(pair->shown), wanted = self->keep_length ? pair->length : have;
    http_buffer_add(out, pair->shown, have < wanted ? have : wanted);
    for (; have < wanted; have++)
        http_buffer_puts(out, "0");
}

size_t redact_bytes(redactor *self, const char *bytes, size_t length, bool last, http_buffer *out)
{
    if (!length || !self->count) {
        http_buffer_add(out, bytes, length);
        return length;
    }
    const char *at = bytes,
               *stop = bytes + (last ? length : start_of_held_end(self, bytes, length));
    const redact_pair *match;
    while ((match = next_match(self, at, bytes + length, at == bytes)) && match->next < stop) {
        http_buffer_add(out, at, (size_t)(match->next - at));
        add_replacement(self, match, out);
        at = match->next + match->length;
    }
    if (at < stop)
        http_buffer_add(out, at, (size_t)(stop - at));
    return (size_t)((at < stop ? stop : at) - bytes);
}

void redact_string(redactor *self, char **text)
{
    size_t length = *text ? strlen(*text) : 0;
    if (!length || !self->count || !next_match(self, *text, *text + length, true))
        return;
    CH_CLEANUP(http_buffer_free) http_buffer out = {0};
    (void)redact_bytes(self, *text, length, true, &out);
    free(*text);
    *text = ch_copy_n(out.data, out.length);
}

void redact_free(redactor *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->pairs[i].real);
        free(self->pairs[i].shown);
    }
    free(self->pairs);
    *self = (redactor){0};
}
