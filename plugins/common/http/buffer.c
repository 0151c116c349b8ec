#include "common/http/buffer.h"

char *http_buffer_reserve(http_buffer *buffer, size_t room)
{
    size_t needed = buffer->length + room;
    size_t offset = buffer->memory ? (size_t)(buffer->data - buffer->memory) : 0;
    if (buffer->memory && offset + needed <= buffer->capacity)
        return buffer->data + buffer->length;
    if (offset)
        memmove(buffer->memory, buffer->data, buffer->length);
    if (!buffer->memory || needed > buffer->capacity) {
        buffer->capacity = needed + buffer->length / 2 + 1024;
        buffer->memory = ch_resize(buffer->memory, buffer->capacity, 1);
    }
    buffer->data = buffer->memory;
    return buffer->data + buffer->length;
}

void http_buffer_add(http_buffer *buffer, const void *bytes, size_t length)
{
    if (!length)
        return;
    memcpy(http_buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

void http_buffer_puts(http_buffer *buffer, const char *text)
{
    http_buffer_add(buffer, text, strlen(text));
}

void http_buffer_consume(http_buffer *buffer, size_t length)
{
    buffer->length -= length;
    buffer->data = buffer->length ? buffer->data + length : buffer->memory;
}

void http_buffer_move(http_buffer *from, http_buffer *to)
{
    if (to->length) {
        http_buffer_add(to, from->data, from->length);
        http_buffer_consume(from, from->length);
        return;
    }
    http_buffer empty = *to;
    *to = *from;
    *from = empty;
}

void http_buffer_free(http_buffer *buffer)
{
    free(buffer->memory);
    *buffer = (http_buffer){0};
}
