/* A growing run of bytes, always followed by a NUL. Start it as {0}. */
#ifndef CH_UTIL_STRBUF_H
#define CH_UTIL_STRBUF_H

#include "util/base.h"

typedef struct ch_strbuf {
    char *data; /* NULL until something is added: see ch_strbuf_text() */
    size_t length;
    size_t capacity;
} ch_strbuf;

#define CH_AUTO_STRBUF CH_CLEANUP(ch_strbuf_free)

void ch_strbuf_add(ch_strbuf *buffer, const void *bytes, size_t length);
void ch_strbuf_puts(ch_strbuf *buffer, const char *text);
void ch_strbuf_printf(ch_strbuf *buffer, const char *format, ...) CH_PRINTF(2, 3);
void ch_strbuf_truncate(ch_strbuf *buffer, size_t length);
/* Drops the first `length` bytes. */
void ch_strbuf_consume(ch_strbuf *buffer, size_t length);
/* Never NULL. */
const char *ch_strbuf_text(const ch_strbuf *buffer);
/* Gives the text, never NULL, for the caller to free, and leaves the buffer empty. */
char *ch_strbuf_take(ch_strbuf *buffer);
void ch_strbuf_free(ch_strbuf *buffer);

#endif
