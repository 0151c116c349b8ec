/* Translates between HTTP/2's fields and an http_message. */
#include "common/http/http2_private.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>

/* ---- Receiving. nghttp2 has checked the fields' names, order and characters. ----------------- */

enum {
    METHOD_LIMIT = 32 /* a method is copied into logs and messages */
};

static http_header *find_header(const http_message *message, const char *name)
{
    for (size_t i = 0; i < message->header_count; i++)
        if (ch_equal_any_case(message->headers[i].name, name))
            return &message->headers[i];
    return NULL;
}

/* Some HTTP/1.1 programs know a header only in its usual spelling, such as Content-Type. */
static void add_capitalised(http_message *message, const char *name, const char *value)
{
    http_add_header(message, name, value);
    char *start = message->headers[message->header_count - 1].name;
    for (char *at = start; *at; at++)
        if (at == start || at[-1] == '-' || at[-1] == '_')
            *at = (char)toupper((unsigned char)*at);
}

static void add_pseudo_field(http_message *head, const char *name, const char *value)
{
    if (ch_equal(name, ":method") && !head->method) {
        head->method = ch_copy(value);
    } else if (ch_equal(name, ":path") && !head->target) {
        head->target = ch_copy(value);
    } else if (ch_equal(name, ":authority")) {
        http_add_header(head, "Host", value);
    } else if (ch_equal(name, ":status") && !head->status) {
        head->status = (int)strtol(value, NULL, 10);
        head->reason = ch_copy(http_reason(head->status));
    }
}

void http2_add_field(http2_stream *stream, const char *name, const char *value)
{
    http_message *message = stream->has_head ? &stream->trailers : &stream->head;
    /* HTTP/2 may split the one Cookie header that HTTP/1.1 allows. */
    http_header *cookie = ch_equal(name, "cookie") ? find_header(message, name) : NULL;
    if (stream->field_bytes > HTTP_HEAD_LIMIT) {
        stream->fault = "its headers are larger than 64 KiB";
    } else if (ch_equal(name, ":method") && strlen(value) > METHOD_LIMIT) {
        stream->fault = "its method is longer than 32 letters";
    } else if (*name == ':') {
        add_pseudo_field(message, name, value);
    } else if (cookie) {
        CH_AUTO char *start = cookie->value;
        cookie->value = ch_format("%s; %s", start, value);
    } else if (message->header_count >= HTTP_HEADER_LIMIT) {
        stream->fault = "it has more than 256 headers";
    } else if (!ch_equal(name, "host") ||
               !ch_equal_any_case(http_header_value(message, "Host"), value)) {
        add_capitalised(message, name, value);
    }
}

/* ---- Sending. nghttp2 copies the fields, and puts their names in lower case. ----------------- */

enum {
    OWN_FIELDS = 6 /* the most that a head gets beside the message's headers */
};

typedef struct field_list {
    nghttp2_nv *items;
    size_t count;
} field_list;

static void add(field_list *fields, const char *name, const char *value)
{
    fields->items[fields->count++] = (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name),
                                                  strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static void add_headers(field_list *fields, const http_message *message)
{
    for (size_t i = 0; i < message->header_count; i++)
        if (!message->method || !ch_equal_any_case(message->headers[i].name, "Host"))
            add(fields, message->headers[i].name, message->headers[i].value);
}

static void add_request_fields(field_list *fields, const http_message *request, bool secure)
{
    const char *host = http_header_value(request, "Host");
    add(fields, ":method", request->method);
    add(fields, ":scheme", secure ? "https" : "http");
    add(fields, ":authority", host ? host : "");
    add(fields, ":path", request->target);
    if (request->wants_trailers)
        add(fields, "te", "trailers");
}

int http2_submit_head(http2_stream *stream, const http_message *message, bool end)
{
    const http2_session *session = stream->session;
    CH_AUTO nghttp2_nv *items = ch_resize(NULL, message->header_count + OWN_FIELDS, sizeof *items);
    field_list fields = {items};
    char status[12], length[24];
    if (message->method) {
        add_request_fields(&fields, message, session->socket->filter != NULL);
    } else {
        (void)snprintf(status, sizeof status, "%03d", message->status);
        add(&fields, ":status", status);
    }
    add_headers(&fields, message);
    if (message->held ? message->framing != HTTP_NO_FRAMING : message->framing == HTTP_BY_LENGTH) {
        (void)snprintf(length, sizeof length, "%" PRIu64,
                       message->held ? (uint64_t)message->body.length : message->length);
        add(&fields, "content-length", length);
    }

    nghttp2_data_provider provider = http2_body_of(stream), *body = end ? NULL : &provider;
    if (message->method) {
        int32_t id =
            nghttp2_submit_request(session->nghttp2, NULL, items, fields.count, body, stream);
        stream->id = id > 0 ? id : 0;
        return id;
    }
    if (message->status < 200)
        return nghttp2_submit_headers(session->nghttp2, NGHTTP2_FLAG_NONE, stream->id, NULL, items,
                                      fields.count, NULL);
    return nghttp2_submit_response(session->nghttp2, stream->id, items, fields.count, body);
}

int http2_submit_trailers(http2_stream *stream)
{
    CH_AUTO nghttp2_nv *items = ch_resize(NULL, stream->trailers_out.header_count, sizeof *items);
    field_list fields = {items};
    add_headers(&fields, &stream->trailers_out);
    return nghttp2_submit_trailer(stream->session->nghttp2, stream->id, items, fields.count);
}
