/* A parsed HTTP request or response. The relay sends on only what it writes from this, and never
 * the bytes that it received. */
#ifndef CH_HTTP_MESSAGE_H
#define CH_HTTP_MESSAGE_H

#include "common/http/buffer.h"
#include "util/strbuf.h"

enum {
    HTTP_HEAD_LIMIT = 64 << 10, /* bytes before the body */
    HTTP_HEADER_LIMIT = 256,
};

typedef struct http_header {
    char *name;
    char *value;
} http_header;

typedef enum http_framing {
    HTTP_NO_FRAMING, /* a request has no body, and a response ends with its connection */
    HTTP_BY_LENGTH,
    HTTP_BY_CHUNKS,
} http_framing;

/*
 * Start it as {0}. Its strings are from malloc, and may be replaced. Headers that concern only one
 * connection, Content-Length among them, are not in `headers`: the fields below stand for them.
 */
typedef struct http_message {
    char *method; /* NULL in a response */
    char *target; /* as it came: visible ASCII, not decoded, with its query */
    int status;
    char *reason;
    http_header *headers;
    size_t header_count;
    http_framing framing;
    uint64_t length;
    char *upgrade;          /* the protocol that is asked for or switched to, or NULL */
    bool is_http_1_0;       /* it came as HTTP/1.0 */
    bool closes_connection; /* the connection ends after it */
    bool expects_continue;  /* the client waits for "100 Continue" */
    bool held;              /* `body` is the whole body, and may be changed */
    bool wants_trailers;    /* "TE: trailers" */
    ch_strbuf body;
    struct http_message *trailers; /* or NULL; only its headers are used */
} http_message;

/* Names are compared in any letter case. The first value, or NULL. */
const char *http_header_value(const http_message *message, const char *name);
size_t http_header_count(const http_message *message, const char *name);
/* The caller must make sure that neither the name nor the value holds a line break. */
void http_add_header(http_message *message, const char *name, const char *value);
/* Replaces every header of that name, counting "_" and "-" as the same character. A NULL value only
 * removes them. */
void http_set_header(http_message *message, const char *name, const char *value);

bool http_has_body(const http_message *request);
/* The phrase for a common status, or NULL. */
const char *http_reason(int status);
/* Writes, as HTTP/1.1, the first line and the headers, and the body if it is held. */
void http_write_message(const http_message *message, http_buffer *out);
/* Writes a piece of the body in the message's framing. An empty piece ends it, with trailers. */
void http_write_body(const http_message *message, const char *bytes, size_t length,
                     http_buffer *out);
void http_message_free(http_message *message);

#endif
