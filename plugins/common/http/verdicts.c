/* The calls with which the program that uses the relay decides what happens to a paused exchange:
 * answer it, refuse it, collect its body, tunnel it or deliver its response. See relay.h. */
#include "common/http/connection.h"
#include "util/text.h"

static http_connection *connection_of(http_exchange *exchange)
{
    return (http_connection *)exchange;
}

static const char *reason_of(int status)
{
    const char *known = http_reason(status), *other = status < 400 ? "Done" : "Refused";
    return known ? known : other;
}

void http_reply(http_exchange *exchange, int status, const char *content_type, const char *body)
{
    http_connection *connection = connection_of(exchange);
    http_message *response = &exchange->response;
    /* The unread rest of the origin's response would be mistaken for its next response. */
    if (response->status)
        http_stream_close(&connection->upstream);
    connection->close_after |=
        !http_reader_done(connection->requests) || ch_equal(exchange->request.method, "CONNECT");
    CH_AUTO char *text = ch_copy(body); /* `body` may point into the response that is freed next */
    http_message_free(response);
    *response = (http_message){.status = status,
                               .reason = ch_copy(reason_of(status)),
                               .framing = status == 204 ? HTTP_NO_FRAMING : HTTP_BY_LENGTH,
                               .length = strlen(text),
                               .closes_connection = connection->close_after};
    http_add_header(response, "Content-Type", content_type);
    response->held = status != 204 && !ch_equal(exchange->request.method, "HEAD");
    ch_strbuf_puts(&response->body, text);
    if (!connection->implicit_connect)
        http_send_head(connection->client, response, true);
    http_connection_enter(connection, PHASE_ANSWERED);
}

static bool is_grpc(const http_exchange *exchange)
{
    const char *type = http_header_value(&exchange->request, "Content-Type");
    return exchange->over_http2 && type && ch_skip_prefix(type, "application/grpc");
}

/* A gRPC client shows its user nothing of an HTTP error, so it gets a gRPC status and message. */
static void refuse_grpc(http_connection *connection, int status, const char *text)
{
    const char *permission_denied = "7", *unavailable = "14";
    CH_AUTO_STRBUF ch_strbuf encoded = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        ch_strbuf_printf(&encoded, *at < ' ' || *at > '~' || *at == '%' ? "%%%02X" : "%c", *at);
    CH_CLEANUP(http_message_free) http_message answer = {.status = 200};
    http_add_header(&answer, "Content-Type", "application/grpc");
    http_add_header(&answer, "Grpc-Status", status < 500 ? permission_denied : unavailable);
    http_add_header(&answer, "Grpc-Message", ch_strbuf_text(&encoded));
    http_send_head(connection->client, &answer, true);
    http_stream_close(&connection->upstream);
    connection->exchange.response.status = status;
    http_connection_enter(connection, PHASE_ANSWERED);
}

void http_refuse(http_exchange *exchange, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *message = ch_vformat(format, arguments);
    va_end(arguments);

    const http_hooks *hooks = &connection_of(exchange)->relay->hooks;
    CH_AUTO_STRBUF ch_strbuf body = {0};
    const char *type = "text/plain; charset=utf-8";
    if (hooks->explain)
        type = hooks->explain(message, &body);
    else
        ch_strbuf_printf(&body, "%s\n", message);
    if (is_grpc(exchange))
        refuse_grpc(connection_of(exchange), status, ch_strbuf_text(&body));
    else
        http_reply(exchange, status, type, ch_strbuf_text(&body));
}

void http_give_up(http_connection *connection, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = ch_vformat(format, arguments);
    va_end(arguments);
    free(connection->cause);
    connection->exchange.failure = connection->cause = cause;
    connection->close_after = true;
    http_stream_close(&connection->upstream);
    /* With no framing, an orderly close would tell the client that it has the whole body. */
    connection->client->aborting =
        connection->answering && connection->exchange.response.framing == HTTP_NO_FRAMING;
    if (connection->answering)
        http_connection_enter(connection, PHASE_CLOSING);
    else
        http_refuse(&connection->exchange, status, "%s", cause);
}

static void send_100_continue(http_connection *connection)
{
    char reason[] = "Continue";
    if (connection->exchange.request.expects_continue && !http_reader_done(connection->requests))
        http_send_head(connection->client, &(http_message){.status = 100, .reason = reason}, false);
    connection->exchange.request.expects_continue = false;
}

static void hold(http_connection *connection, size_t limit, http_step *then, http_phase phase)
{
    connection->hold_limit = limit;
    connection->after_hold = then;
    http_connection_enter(connection, phase);
}

void http_hold_request(http_exchange *exchange, size_t limit, http_step *then)
{
    http_connection *connection = connection_of(exchange);
    uint64_t most = exchange->request.framing == HTTP_BY_CHUNKS ? limit : exchange->request.length;
    if (most > limit) {
        http_give_up(connection, 413, "the request's body is larger than %zu bytes", limit);
        return;
    }
    if (most > HTTP_HELD_LIMIT - connection->relay->held_bytes) {
        http_give_up(connection, 503,
                     "other requests fill the %d MiB for bodies that must be read; try again "
                     "when they have ended",
                     HTTP_HELD_LIMIT >> 20);
        return;
    }
    http_set_held_bytes(connection, (size_t)most);
    send_100_continue(connection);
    hold(connection, limit, then, PHASE_HOLD_REQUEST);
}

void http_hold_response(http_exchange *exchange, size_t limit, http_step *then)
{
    hold(connection_of(exchange), limit, then, PHASE_HOLD_RESPONSE);
}

void http_filter_client(http_exchange *exchange, http_filter *filter)
{
    connection_of(exchange)->client_filter = filter;
}

static void accept_connect(http_connection *connection, http_phase phase)
{
    if (connection->client->filter || connection->client->http2) {
        http_give_up(connection, 400, "a CONNECT cannot be sent inside another");
        return;
    }
    connection->exchange.response.status = 200;
    connection->answering = true;
    connection->close_after = false;
    if (!connection->implicit_connect)
        http_buffer_puts(&connection->client->out, "HTTP/1.1 200 Connection established\r\n\r\n");
    if (connection->client_filter)
        http_stream_set_filter(connection->client, CH_TAKE(connection->client_filter));
    http_connection_enter(connection, phase);
}

void http_intercept(http_exchange *exchange)
{
    http_connection *connection = connection_of(exchange);
    connection->may_start_http2 = connection->relay->http2 != NULL;
    connection->silence_seconds = connection->client->in.length ? 0 : exchange->silence_seconds;
    accept_connect(connection, PHASE_ANSWERED);
}

void http_send_request(http_connection *connection)
{
    http_message *request = &connection->exchange.request;
    if (ch_equal(request->method, "CONNECT")) {
        accept_connect(connection, PHASE_SPLICE);
        return;
    }
    if (!connection->exchange.may_upgrade)
        free(CH_TAKE(request->upgrade));
    request->wants_trailers &= connection->relay->hooks.trailers != NULL;
    http_send_head(connection->upstream, request, request->held || !http_has_body(request));
    if (connection->replay.length)
        http_send_piece(connection->upstream, request, connection->replay.data,
                        connection->replay.length);
    connection->uploading = !request->held && request->framing != HTTP_NO_FRAMING;
    send_100_continue(connection);
    http_connection_enter(connection, PHASE_AWAIT_RESPONSE);
}

void http_deliver(http_exchange *exchange)
{
    http_connection *connection = connection_of(exchange);
    http_message *response = &exchange->response;
    bool complete = response->held || http_reader_done(connection->responses);
    bool raw = response->status == 101 || (exchange->take_over && response->status == 200 &&
                                           response->framing == HTTP_NO_FRAMING && !complete);
    /* Only chunks can carry trailers, and show whether a body of unknown length is whole. */
    bool trailers = exchange->request.wants_trailers && !connection->client->http2;
    if (!raw && !complete && (response->framing == HTTP_NO_FRAMING || trailers))
        response->framing = HTTP_BY_CHUNKS;
    if (exchange->request.is_http_1_0 && response->framing == HTTP_BY_CHUNKS && !response->held)
        response->framing = HTTP_NO_FRAMING;
    /* If the origin closes its connection, close the client's too, so that it does not reuse it. */
    connection->close_after |= response->closes_connection || connection->uploading;
    response->closes_connection = connection->close_after && !raw;
    connection->answering = true;
    http_send_head(connection->client, response, complete);
    if (raw)
        http_connection_enter(connection, PHASE_SPLICE);
    else
        http_connection_enter(connection, complete ? PHASE_ANSWERED : PHASE_RELAY_RESPONSE);
}
