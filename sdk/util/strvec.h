/* A growing list that owns its strings. Start it as {0}. */
#ifndef CH_UTIL_STRVEC_H
#define CH_UTIL_STRVEC_H

#include "util/base.h"

typedef struct ch_strvec {
    char **items; /* NULL until something is added: see ch_strvec_list() */
    size_t count;
    size_t capacity;
} ch_strvec;

#define CH_AUTO_STRVEC CH_CLEANUP(ch_strvec_free)

/* Adds copies of one or more strings; it stops at one that is NULL. */
#define ch_strvec_push(vector, ...) ch_strvec_extend((vector), CH_LIST(__VA_ARGS__))

void ch_strvec_extend(ch_strvec *vector, const char *const *list);
void ch_strvec_pushf(ch_strvec *vector, const char *format, ...) CH_PRINTF(2, 3);
/* Adds a string from malloc, and owns it from now on. */
void ch_strvec_adopt(ch_strvec *vector, char *text);
/* Adds the parts between any of the separators, trimmed; empty ones are left out. */
void ch_strvec_split(ch_strvec *vector, const char *text, const char *separators);
/* Adds the words between spaces, where '...' and "..." group. Fails on an open quote. */
int ch_strvec_split_quoted(ch_strvec *vector, const char *text, ch_error *err);
void ch_strvec_sort(ch_strvec *vector);
/* The strings and a final NULL; never NULL itself. */
const char *const *ch_strvec_list(const ch_strvec *vector);
void ch_strvec_free(ch_strvec *vector);

/* For any list that ends with NULL. A NULL list is empty. */
size_t ch_list_count(const char *const *list);
bool ch_list_has(const char *const *list, const char *text);
bool ch_list_has_any_case(const char *const *list, const char *text);
char *ch_list_join(const char *const *list, const char *separator);

#endif
