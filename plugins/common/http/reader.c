#include "common/http/reader.h"

#include "common/http/parser.h"
#include "util/strvec.h"
#include "util/text.h"

#define TOKEN_CHARACTERS                                                                           \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

struct http_reader {
    parser_state parser;
    size_t scanned;        /* bytes of the head that have been checked */
    http_message *message; /* while its head is parsed */
    http_sink *sink;
    void *data;
    bool done;
    bool until_close;   /* the body ends only when the stream does */
    uint64_t remaining; /* of a body with a length, which needs no parser */
    ch_strvec trailers; /* names and values in turn */
    size_t trailer_bytes;
    const char *fault;
};

/* Hop-by-hop headers, which concern only one connection and are never passed on as they came. */
static const char *const hop_headers[] = {
    "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate",
    "TE",         "Trailer",    "Upgrade",          "Transfer-Encoding",   "Content-Length",
    "Expect",     NULL};

/* Unlike a head, a trailer's name or value may be reported in several pieces. */
static int add_to_trailer(http_reader *reader, bool value, const char *bytes, size_t length)
{
    ch_strvec *parts = &reader->trailers;
    reader->trailer_bytes += length;
    if (reader->trailer_bytes > HTTP_HEAD_LIMIT || parts->count > (size_t)2 * HTTP_HEADER_LIMIT) {
        reader->fault = "its trailers are too large";
        return -1;
    }
    if (!parts->count || (parts->count % 2 == 0) != value)
        ch_strvec_push(parts, "");
    CH_AUTO char *start = parts->items[parts->count - 1];
    parts->items[parts->count - 1] = ch_format("%s%.*s", start, (int)length, length ? bytes : "");
    return 0;
}

/* The parser gets each head in one piece, so it reports each part in one call. */

static int on_url(parser_state *parser, const char *bytes, size_t length)
{
    http_reader *reader = parser->data;
    if (reader->message->target)
        return -1;
    reader->message->target = ch_copy_n(bytes, length);
    return 0;
}

static int on_status(parser_state *parser, const char *bytes, size_t length)
{
    http_reader *reader = parser->data;
    free(reader->message->reason);
    reader->message->reason = ch_copy_n(bytes, length);
    return 0;
}

static int on_header_field(parser_state *parser, const char *bytes, size_t length)
{
    http_reader *reader = parser->data;
    if (!reader->message)
        return add_to_trailer(reader, false, bytes, length);
    if (reader->message->header_count == HTTP_HEADER_LIMIT) {
        reader->fault = "it has more than 256 headers";
        return -1;
    }
    CH_AUTO char *name = ch_copy_n(bytes, length);
    http_add_header(reader->message, name, "");
    return 0;
}

static int on_header_value(parser_state *parser, const char *bytes, size_t length)
{
    http_reader *reader = parser->data;
    if (!reader->message)
        return add_to_trailer(reader, true, bytes, length);
    if (!length)
        return 0;
    if (!reader->message->header_count)
        return -1;
    http_header *header = &reader->message->headers[reader->message->header_count - 1];
    if (*header->value)
        return -1;
    free(header->value);
    header->value = ch_trim(ch_copy_n(bytes, length));
    return 0;
}

static int on_body(parser_state *parser, const char *bytes, size_t length)
{
    http_reader *reader = parser->data;
    if (reader->message)
        return -1;
    if (length)
        reader->sink(reader->data, bytes, length);
    return 0;
}

static int on_message_complete(parser_state *parser)
{
    ((http_reader *)parser->data)->done = true;
    return parser_stop(parser);
}

static const parser_callbacks callbacks = {
    .on_url = on_url,
    .on_status = on_status,
    .on_header_field = on_header_field,
    .on_header_value = on_header_value,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

http_reader *http_reader_new(void)
{
    return ch_alloc(sizeof(http_reader));
}

void http_reader_free(http_reader *reader)
{
    if (reader)
        ch_strvec_free(&reader->trailers);
    free(reader);
}

static void start_message(http_reader *reader)
{
    ch_strvec_free(&reader->trailers);
    *reader = (http_reader){0};
}

http_progress http_reader_fail(http_reader *reader, const char *fault)
{
    if (!reader->fault)
        reader->fault = fault;
    reader->scanned = 0;
    return HTTP_MALFORMED;
}

/* Finds the blank line, and on the way refuses the line breaks that parsers disagree about. */
static http_progress scan_head(http_reader *reader, http_buffer *in)
{
    while (in->length >= 2 && memcmp(in->data, "\r\n", 2) == 0) {
        http_buffer_consume(in, 2);
        reader->scanned = 0;
    }
    while (reader->scanned < in->length) {
        size_t at = reader->scanned++;
        unsigned char byte = (unsigned char)in->data[at];
        int before = at ? in->data[at - 1] : 0;
        if (at >= HTTP_HEAD_LIMIT)
            return http_reader_fail(reader, "its headers are larger than 64 KiB");
        if ((byte == '\n') != (before == '\r'))
            return http_reader_fail(reader, "a line does not end with CR LF");
        if (before == '\n' && (byte == ' ' || byte == '\t'))
            return http_reader_fail(reader, "a header is folded over two lines");
        if ((byte < ' ' && byte != '\r' && byte != '\n' && byte != '\t') || byte == 0x7f)
            return http_reader_fail(reader, "its head holds a control character");
        if (byte == '\n' && at >= 3 && in->data[at - 2] == '\n')
            return HTTP_COMPLETE;
    }
    return HTTP_INCOMPLETE;
}

static const char *take_framing(http_message *message)
{
    size_t lengths = http_header_count(message, "Content-Length");
    size_t codings = http_header_count(message, "Transfer-Encoding");
    if (lengths + codings > 1)
        return "it gives its length in more than one way";
    if (codings) {
        if (message->is_http_1_0 ||
            !ch_equal_any_case(http_header_value(message, "Transfer-Encoding"), "chunked"))
            return "its Transfer-Encoding is not plain \"chunked\"";
        message->framing = HTTP_BY_CHUNKS;
    } else if (lengths) {
        if (!ch_parse_number(http_header_value(message, "Content-Length"), INT64_MAX,
                             &message->length))
            return "its Content-Length is not a number";
        message->framing = HTTP_BY_LENGTH;
    }
    return NULL;
}

static void take_hop_headers(http_message *message)
{
    CH_AUTO_STRVEC ch_strvec options = {0};
    for (size_t i = 0; i < message->header_count; i++)
        if (ch_equal_any_case(message->headers[i].name, "Connection"))
            ch_strvec_split(&options, message->headers[i].value, ",");
    message->closes_connection =
        message->is_http_1_0 || ch_list_has_any_case(ch_strvec_list(&options), "close");
    message->expects_continue =
        !message->is_http_1_0 &&
        ch_equal_any_case(http_header_value(message, "Expect"), "100-continue");
    const char *codings = message->method ? http_header_value(message, "TE") : NULL;
    message->wants_trailers = codings && strcasestr(codings, "trailers");
    if (message->method ? ch_list_has_any_case(ch_strvec_list(&options), "upgrade")
                        : message->status == 101)
        message->upgrade = ch_copy(http_header_value(message, "Upgrade"));
    CH_EACH_STRING (name, hop_headers)
        http_set_header(message, name, NULL);
    CH_EACH_STRING (name, ch_strvec_list(&options))
        http_set_header(message, name, NULL);
}

static const char *check_request(const http_message *request)
{
    if (!request->target)
        return "it has no target";
    for (const unsigned char *at = (const unsigned char *)request->target; *at; at++)
        if (*at <= ' ' || *at >= 0x7f || *at == '#')
            return "its target holds a character that must be percent-encoded";
    if (http_header_count(request, "Host") > 1)
        return "it has more than one Host header";
    if (ch_equal(request->method, "CONNECT") && http_has_body(request))
        return "a CONNECT has no body";
    return NULL;
}

static bool is_token(const char *text)
{
    return *text && !text[strspn(text, TOKEN_CHARACTERS)];
}

static bool has_control_character(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if ((*at < ' ' && *at != '\t') || *at == 0x7f)
            return true;
    return false;
}

static const char *check_headers(http_message *message)
{
    for (size_t i = 0; i < message->header_count; i++)
        if (!is_token(message->headers[i].name))
            return "a header's name is not a token";
    const char *fault = take_framing(message);
    if (fault)
        return fault;
    take_hop_headers(message);
    return message->method ? check_request(message) : NULL;
}

static const char *finish_head(const parser_state *parser, bool request, http_message *message)
{
    if (parser->http_major != 1 || parser->http_minor > 1)
        return "it is neither HTTP/1.0 nor HTTP/1.1";
    message->is_http_1_0 = parser->http_minor == 0;
    if (request)
        message->method = ch_copy(parser_method(parser));
    else if ((message->status = parser->status_code) < 100)
        return "its status is below 100";
    return check_headers(message);
}

static bool is_bodiless(const http_message *message, const char *answering)
{
    if (!answering)
        return !http_has_body(message);
    return message->status < 200 || message->status == 204 || message->status == 304 ||
           ch_equal(answering, "HEAD") || (message->framing == HTTP_BY_LENGTH && !message->length);
}

http_progress http_read_head(http_reader *reader, http_buffer *in, const char *answering,
                             http_message *message)
{
    reader->fault = NULL;
    http_progress progress = scan_head(reader, in);
    if (progress != HTTP_COMPLETE)
        return progress;

    size_t length = reader->scanned, used;
    start_message(reader);
    reader->message = message;
    parser_start(&reader->parser, !answering, &callbacks);
    reader->parser.data = reader;
    const char *fault = parser_feed(&reader->parser, &callbacks, in->data, length, &used);
    reader->message = NULL;
    http_buffer_consume(in, length);
    if (fault || (fault = finish_head(&reader->parser, !answering, message)))
        return http_reader_fail(reader, fault);

    bool bodiless = is_bodiless(message, answering);
    if (reader->done && !bodiless)
        return http_reader_fail(reader, "whether it has a body is unclear");
    reader->done = bodiless;
    reader->until_close = !bodiless && message->framing == HTTP_NO_FRAMING;
    reader->remaining = !bodiless && message->framing == HTTP_BY_LENGTH ? message->length : 0;
    message->closes_connection |= reader->until_close;
    return HTTP_COMPLETE;
}

/* HTTP/2 allows any token as a method, but a server might read "delete" as DELETE. */
static const char *check_parsed_head(const http_message *message, bool request)
{
    if (request && (!message->method || !*message->method ||
                    message->method[strspn(message->method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")]))
        return "its method is not a word in capitals";
    /* Interim responses never get this far. */
    if (!request && message->status < 200)
        return "its status is below 100";
    for (size_t i = 0; i < message->header_count; i++)
        if (has_control_character(message->headers[i].value))
            return "its head holds a control character";
    return NULL;
}

http_progress http_check_head(http_reader *reader, const char *answering, bool ended,
                              http_message *message)
{
    start_message(reader);
    const char *fault = check_parsed_head(message, !answering);
    if (fault || (fault = check_headers(message)))
        return http_reader_fail(reader, fault);

    /* Give it the framing that it needs in HTTP/1.1. */
    bool may_have_body = !answering || !is_bodiless(message, answering);
    if (message->framing == HTTP_NO_FRAMING && may_have_body && !ended)
        message->framing = HTTP_BY_CHUNKS;
    else if (message->framing == HTTP_NO_FRAMING && may_have_body &&
             (answering || ch_list_has(CH_LIST("POST", "PUT", "PATCH"), message->method)))
        message->framing = HTTP_BY_LENGTH;
    reader->done = is_bodiless(message, answering);
    reader->until_close = !reader->done;
    return HTTP_COMPLETE;
}

static void count_unframed(http_reader *reader, size_t length)
{
    if (!reader->until_close) {
        reader->remaining -= length;
        reader->done = !reader->remaining;
    }
}

size_t http_move_body(http_reader *reader, http_buffer *in, http_buffer *out)
{
    size_t length = in->length;
    if (reader->done || !length || (!reader->until_close && length > reader->remaining))
        return 0;
    http_buffer_move(in, out);
    count_unframed(reader, length);
    return length;
}

http_progress http_read_body(http_reader *reader, http_buffer *in, bool ended, http_sink *sink,
                             void *data)
{
    if (!reader->done && in->length) {
        size_t used = in->length;
        const char *fault = NULL;
        reader->sink = sink;
        reader->data = data;
        if (reader->remaining && reader->remaining < used)
            used = (size_t)reader->remaining;
        if (reader->until_close || reader->remaining) {
            sink(data, in->data, used);
            count_unframed(reader, used);
        } else {
            fault = parser_feed(&reader->parser, &callbacks, in->data, in->length, &used);
        }
        if (fault || (used < in->length && !reader->done))
            return http_reader_fail(reader, fault ? fault : "its body is malformed");
        http_buffer_consume(in, used);
    }
    reader->done |= reader->until_close && ended;
    if (reader->done)
        return HTTP_COMPLETE;
    return ended ? http_reader_fail(reader, "its body was cut short") : HTTP_INCOMPLETE;
}

void http_read_trailers(http_reader *reader, http_message *trailers)
{
    for (size_t i = 0; i + 1 < reader->trailers.count; i += 2)
        http_add_header(trailers, reader->trailers.items[i],
                        ch_trim(reader->trailers.items[i + 1]));
    ch_strvec_free(&reader->trailers);
}

void http_clean_trailers(http_message *trailers)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_extend(&names, hop_headers);
    ch_strvec_push(&names, "Host", "Content-Type", "Content-Encoding");
    for (size_t i = 0; i < trailers->header_count; i++) {
        const http_header *field = &trailers->headers[i];
        if (!is_token(field->name) || has_control_character(field->value))
            ch_strvec_push(&names, field->name);
    }
    CH_EACH_STRING (name, ch_strvec_list(&names))
        http_set_header(trailers, name, NULL);
}

bool http_reader_done(const http_reader *reader)
{
    return reader->done;
}

const char *http_reader_fault(const http_reader *reader)
{
    return reader->fault;
}
