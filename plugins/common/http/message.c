#include "common/http/message.h"

#include "util/text.h"

#include <inttypes.h>

enum {
    HEADER_STEP = 16
};

const char *http_header_value(const http_message *message, const char *name)
{
    for (size_t i = 0; i < message->header_count; i++)
        if (ch_equal_any_case(message->headers[i].name, name))
            return message->headers[i].value;
    return NULL;
}

size_t http_header_count(const http_message *message, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < message->header_count; i++)
        count += ch_equal_any_case(message->headers[i].name, name);
    return count;
}

void http_add_header(http_message *message, const char *name, const char *value)
{
    /* The array grows in steps, since most messages have several headers. */
    if (message->header_count % HEADER_STEP == 0)
        message->headers =
            ch_resize(message->headers, message->header_count + HEADER_STEP, sizeof(http_header));
    message->headers[message->header_count++] = (http_header){ch_copy(name), ch_copy(value)};
}

static int fold_name_character(char character)
{
    if (character >= 'A' && character <= 'Z')
        return character - 'A' + 'a';
    return character == '_' ? '-' : character;
}

/* Servers in the manner of CGI read X_Api_Key as X-Api-Key. */
static bool reads_as(const char *given, const char *name)
{
    for (; fold_name_character(*given) == fold_name_character(*name); given++, name++)
        if (!*given)
            return true;
    return false;
}

void http_set_header(http_message *message, const char *name, const char *value)
{
    size_t old_count = message->header_count, kept = 0;
    /* The new header is added first, since `value` may point into one that is removed. */
    if (value)
        http_add_header(message, name, value);
    for (size_t i = 0; i < message->header_count; i++) {
        http_header header = message->headers[i];
        if (i < old_count && reads_as(header.name, name)) {
            free(header.name);
            free(header.value);
        } else {
            message->headers[kept++] = header;
        }
    }
    message->header_count = kept;
}

bool http_has_body(const http_message *request)
{
    return request->framing == HTTP_BY_CHUNKS ||
           (request->framing == HTTP_BY_LENGTH && request->length > 0);
}

const char *http_reason(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {{200, "OK"},        {400, "Bad Request"},       {403, "Forbidden"},
                   {404, "Not Found"}, {413, "Content Too Large"}, {502, "Bad Gateway"}};
    for (size_t i = 0; i < CH_COUNT(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return NULL;
}

static void write_header(http_buffer *out, const char *name, const char *value)
{
    CH_EACH_STRING (part, CH_LIST(name, ": ", value, "\r\n"))
        http_buffer_puts(out, part);
}

static void write_headers(const http_message *message, http_buffer *out)
{
    for (size_t i = 0; i < message->header_count; i++)
        write_header(out, message->headers[i].name, message->headers[i].value);
}

static void write_first_line(const http_message *message, http_buffer *out)
{
    CH_AUTO char *line = message->method
                             ? ch_format("%s %s HTTP/1.1\r\n", message->method, message->target)
                             : ch_format("HTTP/1.1 %03d %s\r\n", message->status,
                                         message->reason ? message->reason : "");
    http_buffer_puts(out, line);
}

static void write_framing(const http_message *message, http_buffer *out)
{
    bool sized = message->held && (message->body.length || message->framing != HTTP_NO_FRAMING);
    if (sized || message->framing == HTTP_BY_LENGTH) {
        char digits[24];
        (void)snprintf(digits, sizeof digits, "%" PRIu64,
                       sized ? (uint64_t)message->body.length : message->length);
        write_header(out, "Content-Length", digits);
    } else if (message->framing == HTTP_BY_CHUNKS) {
        write_header(out, "Transfer-Encoding", "chunked");
    }
}

void http_write_message(const http_message *message, http_buffer *out)
{
    write_first_line(message, out);
    write_headers(message, out);
    write_framing(message, out);
    if (message->wants_trailers && !message->upgrade) {
        write_header(out, "TE", "trailers");
        write_header(out, "Connection", "TE");
    }
    if (message->upgrade) {
        write_header(out, "Connection", "Upgrade");
        write_header(out, "Upgrade", message->upgrade);
    } else if (message->closes_connection) {
        write_header(out, "Connection", "close");
    }
    http_buffer_puts(out, "\r\n");
    if (message->held)
        http_buffer_add(out, message->body.data, message->body.length);
}

void http_write_body(const http_message *message, const char *bytes, size_t length,
                     http_buffer *out)
{
    if (message->framing != HTTP_BY_CHUNKS) {
        http_buffer_add(out, bytes, length);
        return;
    }
    char size[24];
    (void)snprintf(size, sizeof size, "%zx\r\n", length);
    http_buffer_puts(out, size);
    http_buffer_add(out, bytes, length);
    if (!length && message->trailers)
        write_headers(message->trailers, out);
    http_buffer_puts(out, "\r\n");
}

static void free_headers(http_message *message)
{
    for (size_t i = 0; i < message->header_count; i++) {
        free(message->headers[i].name);
        free(message->headers[i].value);
    }
    free(message->headers);
}

void http_message_free(http_message *message)
{
    free_headers(message);
    if (message->trailers)
        free_headers(message->trailers);
    free(message->trailers);
    free(message->method);
    free(message->target);
    free(message->reason);
    free(message->upgrade);
    ch_strbuf_free(&message->body);
    *message = (http_message){0};
}
