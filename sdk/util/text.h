/* Comparing and parsing strings, and cleaning them up for parsing or for display. */
#ifndef CH_UTIL_TEXT_H
#define CH_UTIL_TEXT_H

#include "util/strbuf.h"

/* Either may be NULL, which equals only NULL. */
bool ch_equal(const char *left, const char *right);
bool ch_equal_any_case(const char *left, const char *right);
/* What follows the prefix, or NULL if the text does not start with it. */
const char *ch_skip_prefix(const char *text, const char *prefix);
bool ch_has_suffix(const char *text, const char *suffix);
/* These two work in place, and give the same pointer. */
char *ch_trim(char *text);
char *ch_lower(char *text);
/* Like ch_trim(), for what people type or paste: it also removes no-break and zero-width spaces. */
char *ch_trim_typed(char *text);

/* The variable's value, or NULL if it is unset or empty. */
const char *ch_getenv(const char *name);
/* Parses a decimal number. False if the text holds anything but digits, or is above `most`. */
bool ch_parse_number(const char *text, uint64_t most, uint64_t *number);

/* Removes a UTF-8 byte order mark, and turns all line ends into LF. Fails on UTF-16 and on NUL
 * bytes. */
int ch_clean_text(ch_strbuf *text, ch_error *err);

bool ch_is_utf8(const char *text);

/* A copy that is safe on a terminal: control characters, direction overrides and broken UTF-8
 * become '?'. With `lines`, newlines stay. */
char *ch_printable(const char *text, bool lines);

/* The candidate that the word is most likely a misspelling of, or NULL. */
const char *ch_closest(const char *word, const char *const *candidates);

/* "default", "system", "global", "parent folder", "local", "flag" or "policy". */
const char *ch_layer_name(ch_layer layer);

#endif
