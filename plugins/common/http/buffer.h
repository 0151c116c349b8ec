/* A queue of bytes that are kept contiguous in memory. Start it as {0}. */
#ifndef CH_HTTP_BUFFER_H
#define CH_HTTP_BUFFER_H

#include "util/base.h"

typedef struct http_buffer {
    char *data; /* the first byte that is waiting */
    size_t length;
    char *memory; /* the allocation, which `data` points into */
    size_t capacity;
} http_buffer;

/* Makes room for that many bytes at the end, and returns where to write them. The caller then adds
 * the number that it wrote to `length`. */
char *http_buffer_reserve(http_buffer *buffer, size_t room);
void http_buffer_add(http_buffer *buffer, const void *bytes, size_t length);
void http_buffer_puts(http_buffer *buffer, const char *text);
/* Drops the first `length` bytes. */
void http_buffer_consume(http_buffer *buffer, size_t length);
/* Appends all of `from` to `to`, and leaves it empty. */
void http_buffer_move(http_buffer *from, http_buffer *to);
void http_buffer_free(http_buffer *buffer);

#endif
