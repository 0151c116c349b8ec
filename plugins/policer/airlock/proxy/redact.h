/* Replaces secrets' real values in a stream of bytes. */
#ifndef AIRLOCK_REDACT_H
#define AIRLOCK_REDACT_H

#include "common/http/buffer.h"

enum {
    /* A shorter secret would occur by chance, and replacing it would damage downloads. */
    REDACT_SHORTEST = 6
};

typedef struct redact_pair {
    char *real, *shown;
    size_t length;       /* of `real` */
    size_t known_prefix; /* the length of its start that is not secret, such as "gho_" */
    const char *next;    /* during a search: its next occurrence */
} redact_pair;

/* Start it as {0}. */
typedef struct redactor {
    redact_pair *pairs;
    size_t count;
    size_t longest;
    bool changes_length; /* some replacement is longer or shorter than what it replaces */
    bool keep_length;    /* set it to have each replacement cut or padded to fit */
} redactor;

/* Replaces exactly this text. */
void redact_add_text(redactor *self, const char *real, const char *shown);
/* Replaces the value as it is, and as JSON and URLs escape it. */
void redact_add_secret(redactor *self, const char *value, const char *placeholder);
/* Adds the bytes to `out` with secrets replaced, and returns how many it has used. Unless `last` is
 * set, it does not use final bytes that may be the start of a secret. Pass those again when more
 * have arrived. */
size_t redact_bytes(redactor *self, const char *bytes, size_t length, bool last, http_buffer *out);
/* The same for a string from malloc, which may be NULL. */
void redact_string(redactor *self, char **text);
void redact_free(redactor *self);

#endif
