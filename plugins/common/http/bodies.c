/* Passes a body from one side to the other, by way of the owner's inspector or rewriter. */
#include "common/http/connection.h"

typedef struct body_route {
    http_connection *connection;
    http_message *message;
    http_reader *reader;
    http_stream *from;
    http_stream *to; /* NULL to hold the body */
    http_inspector *inspect;
    http_rewriter *rewrite;
    uint64_t *count;
} body_route;

static bool is_request(const body_route *route)
{
    return route->from == route->connection->client;
}

/* An HTTP/2 origin may refuse a stream unprocessed, so a small body is kept to be sent again. */
static bool keeps_replay(const body_route *route)
{
    return is_request(route) && route->to->http2 && *route->count <= HTTP_PIECE;
}

static void send_piece(const body_route *route, const char *bytes, size_t length)
{
    http_exchange *exchange = &route->connection->exchange;
    bool rewritten = is_request(route) && exchange->rewrite_request;
    if (rewritten && exchange->rewritten.length) {
        http_send_piece(route->to, route->message, exchange->rewritten.data,
                        exchange->rewritten.length);
        ch_strbuf_truncate(&exchange->rewritten, 0);
    }
    if (!rewritten && keeps_replay(route))
        http_buffer_add(&route->connection->replay, bytes, length);
    if (!rewritten || !length)
        http_send_piece(route->to, route->message, bytes, length);
}

static void refuse(http_connection *connection, const ch_error *err)
{
    connection->refused = true;
    connection->cause = ch_copy(err->message);
}

static void pass_piece(void *data, const char *bytes, size_t length)
{
    const body_route *route = data;
    http_connection *connection = route->connection;
    ch_error err;
    if (connection->refused)
        return;
    if (!route->rewrite)
        *route->count += length;
    if (!route->to && length > connection->hold_limit - route->message->body.length)
        connection->refused = true;
    else if (!route->to)
        ch_strbuf_add(&route->message->body, bytes, length);
    else if (route->rewrite && length)
        http_buffer_add(&connection->to_rewrite, bytes, length);
    else if (route->inspect && route->inspect(&connection->exchange, bytes, length, &err) < 0)
        refuse(connection, &err);
    else
        send_piece(route, bytes, length);
}

static bool is_full(const http_stream *stream)
{
    return http_stream_unsent(stream) >= HTTP_PIECE;
}

/* Decompressing can turn a few bytes into very many, so the rewriter runs only as fast as the
 * client reads. */
static void run_rewriter(const body_route *route, bool last)
{
    http_connection *connection = route->connection;
    CH_CLEANUP(http_buffer_free) http_buffer out = {0};
    ch_error err;
    int status;
    do {
        status = route->rewrite(&connection->exchange, &connection->to_rewrite, last, &out, &err);
        if (status >= 0 && out.length) {
            /* Count the bytes after rewriting. The original size, such as a compressed one, could
             * reveal something about the secrets that were taken out. */
            connection->exchange.received += out.length;
            http_send_piece(route->to, route->message, out.data, out.length);
        }
        http_buffer_consume(&out, out.length);
    } while (status > 0 && !is_full(route->to));
    connection->rewriter_has_more = status > 0;
    if (status < 0)
        refuse(connection, &err);
    if (!connection->to_rewrite.length)
        http_buffer_free(&connection->to_rewrite);
}

static void take_trailers(const body_route *route)
{
    http_connection *connection = route->connection;
    CH_CLEANUP(http_message_free) http_message trailers = {0};
    if (!connection->relay->hooks.trailers || !route->to)
        return;
    http_receive_trailers(route->from, route->reader, &trailers);
    if (!trailers.header_count)
        return;
    route->message->trailers = ch_alloc(sizeof trailers);
    *route->message->trailers = trailers;
    trailers = (http_message){0};
    connection->relay->hooks.trailers(&connection->exchange, route->message);
}

static bool may_move_unread(const body_route *route)
{
    return route->to && !route->inspect && !route->rewrite && !keeps_replay(route) &&
           (route->to->http2 || route->message->framing != HTTP_BY_CHUNKS);
}

static http_progress read_body(body_route *route)
{
    http_stream *from = route->from;
    if (may_move_unread(route))
        *route->count += http_move_body(route->reader, &from->in, &route->to->out);
    bool whole = from->http2 ? from->complete : from->ended && !from->failure;
    return http_read_body(route->reader, &from->in, whole, pass_piece, route);
}

static http_progress give_up_on_failure(const body_route *route, http_progress progress)
{
    http_connection *connection = route->connection;
    bool request = is_request(route);
    const char *name = request ? "request" : "response";
    if (connection->refused && route->to)
        http_give_up(connection, 403, "%s", connection->cause);
    else if (connection->refused)
        http_give_up(connection, request ? 413 : 502, "the %s's body is larger than %zu bytes",
                     name, connection->hold_limit);
    else if (progress == HTTP_MALFORMED)
        http_give_up(connection, request ? 400 : 502, "the %s is malformed: %s", name,
                     http_reader_fault(route->reader));
    else if (progress == HTTP_INCOMPLETE && route->from->ended)
        http_give_up(connection, 502, "the %s broke off: %s", name, route->from->failure);
    else
        return progress;
    return HTTP_MALFORMED;
}

static http_progress pass_body(body_route *route)
{
    http_connection *connection = route->connection;
    /* A socket is not read while the other side is full. An HTTP/2 stream or a rewriter may have
     * input anyway, so they must be stopped here. */
    if ((route->from->http2 || route->rewrite) && route->to && is_full(route->to))
        return HTTP_INCOMPLETE;
    if (route->rewrite && connection->rewriter_has_more) {
        run_rewriter(route, http_reader_done(route->reader));
        if (connection->rewriter_has_more)
            return HTTP_INCOMPLETE;
    }
    http_progress progress = read_body(route);
    if (route->rewrite && progress != HTTP_MALFORMED && !connection->refused) {
        run_rewriter(route, progress == HTTP_COMPLETE);
        if (connection->rewriter_has_more)
            return HTTP_INCOMPLETE;
    }
    if (progress == HTTP_COMPLETE) {
        take_trailers(route);
        pass_piece(route, "", 0);
    }
    return give_up_on_failure(route, progress);
}

void http_pass_upgraded(http_connection *connection)
{
    http_exchange *exchange = &connection->exchange;
    http_stream *from = connection->upstream;
    http_buffer_move(&from->in, &connection->to_rewrite);
    run_rewriter(&(body_route){connection, &(http_message){0}, .from = from,
                               .to = connection->client, .rewrite = exchange->rewrite_response},
                 from->ended);
    if (connection->refused)
        http_give_up(connection, 502, "%s", connection->cause);
}

http_progress http_pass_request(http_connection *connection, bool hold)
{
    http_exchange *exchange = &connection->exchange;
    return pass_body(&(body_route){connection, &exchange->request, connection->requests,
                                   connection->client, hold ? NULL : connection->upstream,
                                   exchange->inspect_request, NULL, &exchange->sent});
}

http_progress http_pass_response(http_connection *connection, bool hold)
{
    http_exchange *exchange = &connection->exchange;
    return pass_body(&(body_route){connection, &exchange->response, connection->responses,
                                   connection->upstream, hold ? NULL : connection->client,
                                   exchange->inspect_response,
                                   hold ? NULL : exchange->rewrite_response, &exchange->received});
}
