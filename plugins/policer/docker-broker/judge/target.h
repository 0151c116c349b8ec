/* A request's path and query: decoded once, judged, and then encoded afresh. */
#ifndef CH_BROKER_TARGET_H
#define CH_BROKER_TARGET_H

#include "util/strbuf.h"
#include "util/strvec.h"

enum {
    OLDEST_API_MINOR = 24, /* before 1.24, starting a container could replace its settings */
    PARAMETER_LIMIT = 256,
};

struct target {
    char *version; /* "/v1.41", or empty */
    char *path;
    ch_strvec keys;
    ch_strvec values;
};

/* Fills a target that starts as {0}. */
int target_parse(const char *text, struct target *target, ch_error *err);
char *target_write(const struct target *target);
void target_free(struct target *target);

/* The first value, or "". */
const char *target_get(const struct target *target, const char *key);
/* Replaces every value of the key; NULL only removes them. */
void target_set(struct target *target, const char *key, const char *value);
/* Keeps the first value of each listed key, and all values where "[]" follows it in the list. */
void target_keep(struct target *target, const char *keys);

/* `*` matches one segment, and `**` one or more. `subject`, unless NULL, gets the text that the
 * first wildcard matched. */
bool path_matches(const char *pattern, const char *path, char **subject);
/* Whether `word` is one of `words`, which are separated by spaces. */
bool has_word(const char *words, const char *word);
char *query_encode(const char *text);

#endif
