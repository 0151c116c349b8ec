#include "util/strbuf.h"

void ch_strbuf_add(ch_strbuf *buffer, const void *bytes, size_t length)
{
    if (!buffer->data || buffer->capacity - buffer->length <= length) {
        buffer->data = ch_resize(buffer->data, buffer->length + length + 16, 2);
        buffer->capacity = (buffer->length + length + 16) * 2;
    }
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void ch_strbuf_puts(ch_strbuf *buffer, const char *text)
{
    ch_strbuf_add(buffer, text, strlen(text));
}

void ch_strbuf_printf(ch_strbuf *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *text = ch_vformat(format, arguments);
    va_end(arguments);
    ch_strbuf_puts(buffer, text);
}

void ch_strbuf_truncate(ch_strbuf *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void ch_strbuf_consume(ch_strbuf *buffer, size_t length)
{
    size_t rest = length < buffer->length ? buffer->length - length : 0;
    if (rest)
        memmove(buffer->data, buffer->data + length, rest);
    ch_strbuf_truncate(buffer, rest);
}

const char *ch_strbuf_text(const ch_strbuf *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *ch_strbuf_take(ch_strbuf *buffer)
{
    char *text = buffer->data ? buffer->data : ch_alloc(1);
    *buffer = (ch_strbuf){0};
    return text;
}

void ch_strbuf_free(ch_strbuf *buffer)
{
    free(buffer->data);
    *buffer = (ch_strbuf){0};
}
