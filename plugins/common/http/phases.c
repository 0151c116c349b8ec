/* What an exchange does in each phase with the bytes that have arrived. */
#include "common/http/connection.h"
#include "util/strvec.h"
#include "util/text.h"

/* Each of these says whether anything changed. */
typedef bool phase_step(http_connection *connection);

static bool enter(http_connection *connection, http_phase phase)
{
    http_connection_enter(connection, phase);
    return true;
}

static bool hand_over(http_connection *connection, http_step *step)
{
    http_connection_enter(connection, PHASE_WITH_OWNER);
    step(&connection->exchange);
    return true;
}

static bool await_request(http_connection *connection)
{
    http_stream *client = connection->client;
    if (connection->upstream && !http_is_idle(connection->upstream))
        http_stream_close(&connection->upstream);
    if (http_stream_unsent(client) >= HTTP_PIECE)
        return false;
    http_progress progress =
        http_read_head(connection->requests, &client->in, NULL, &connection->exchange.request);
    if (progress == HTTP_INCOMPLETE)
        return client->ended && enter(connection, PHASE_CLOSING);
    connection->open = true;
    connection->last = connection->exchange.request.last;
    connection->exchange.request.last = false;
    if (progress == HTTP_COMPLETE)
        return hand_over(connection, connection->relay->hooks.request);
    http_give_up(connection, 400, "the request is malformed: %s",
                 http_reader_fault(connection->requests));
    return true;
}

/* ---- Bodies, either way ---------------------------------------------------------------------- */

typedef struct passage {
    http_connection *connection;
    http_message *message;
    http_reader *reader;
    http_stream *from;
    http_stream *to; /* NULL to hold the body */
    http_inspector *inspect;
    uint64_t *count;
} passage;

static void send_piece(const passage *way, const char *bytes, size_t length)
{
    http_exchange *exchange = &way->connection->exchange;
    bool rewritten = way->message == &exchange->request && exchange->rewrite_request;
    if (rewritten && exchange->rewritten.length) {
        http_write_body(way->message, exchange->rewritten.data, exchange->rewritten.length,
                        &way->to->out);
        ch_strbuf_truncate(&exchange->rewritten, 0);
    }
    if (!rewritten || !length)
        http_write_body(way->message, bytes, length, &way->to->out);
}

static void pass_piece(void *data, const char *bytes, size_t length)
{
    const passage *way = data;
    http_connection *connection = way->connection;
    ch_error err;
    if (connection->refused)
        return;
    *way->count += length;
    if (way->to && way->inspect && way->inspect(&connection->exchange, bytes, length, &err) < 0) {
        connection->refused = true;
        connection->cause = ch_copy(err.message);
    } else if (way->to) {
        send_piece(way, bytes, length);
    } else if (length > connection->hold_limit - way->message->body.length) {
        connection->refused = true;
    } else {
        ch_strbuf_add(&way->message->body, bytes, length);
    }
}

/* After HTTP_MALFORMED the exchange has been given up. */
static http_progress pass_body(passage *way)
{
    http_connection *connection = way->connection;
    bool request = way->from == connection->client;
    const char *name = request ? "request" : "response";
    http_progress progress = http_read_body(
        way->reader, &way->from->in, way->from->ended && !way->from->failure, pass_piece, way);
    if (progress == HTTP_COMPLETE)
        pass_piece(way, "", 0);

    if (connection->refused && way->to)
        http_give_up(connection, 403, "%s", connection->cause);
    else if (connection->refused)
        http_give_up(connection, request ? 413 : 502, "the %s's body is larger than %zu bytes",
                     name, connection->hold_limit);
    else if (progress == HTTP_MALFORMED)
        http_give_up(connection, request ? 400 : 502, "the %s is malformed: %s", name,
                     http_reader_fault(way->reader));
    else if (progress == HTTP_INCOMPLETE && way->from->ended)
        http_give_up(connection, 502, "the %s broke off: %s", name, way->from->failure);
    else
        return progress;
    return HTTP_MALFORMED;
}

static http_progress pass_request(http_connection *connection, http_stream *to)
{
    http_exchange *exchange = &connection->exchange;
    return pass_body(&(passage){connection, &exchange->request, connection->requests,
                                connection->client, to, exchange->inspect_request,
                                &exchange->sent});
}

static http_progress pass_response(http_connection *connection, http_stream *to)
{
    http_exchange *exchange = &connection->exchange;
    return pass_body(&(passage){connection, &exchange->response, connection->responses,
                                connection->upstream, to, exchange->inspect_response,
                                &exchange->received});
}

static bool after_holding(http_connection *connection, http_message *message, http_progress got)
{
    if (got != HTTP_COMPLETE)
        return got == HTTP_MALFORMED;
    /* The answer to a HEAD keeps the length of the body that it does not have. */
    message->held = message->method || !ch_equal(connection->exchange.request.method, "HEAD");
    return hand_over(connection, connection->after_hold);
}

static bool hold_request(http_connection *connection)
{
    return after_holding(connection, &connection->exchange.request, pass_request(connection, NULL));
}

static bool hold_response(http_connection *connection)
{
    return after_holding(connection, &connection->exchange.response,
                         pass_response(connection, NULL));
}

/* Runs beside the response's phases, since an origin may answer before it has the whole body. */
static bool upload(http_connection *connection)
{
    if (!connection->uploading) {
        /* The origin learns that the client has hung up, as it would with no relay. */
        if (connection->client->ended && !connection->client->in.length)
            connection->upstream->finishing = true;
        return false;
    }
    if (pass_request(connection, connection->upstream) == HTTP_INCOMPLETE)
        return false;
    connection->uploading = false;
    return true;
}

/* ---- The response ---------------------------------------------------------------------------- */

static bool lose_upstream(http_connection *connection)
{
    const http_message *request = &connection->exchange.request;
    const char *failure = connection->upstream->failure;
    if (!connection->reused || connection->upstream->in.length) {
        http_give_up(connection, 502, "the server gave no answer: %s",
                     failure ? failure : "it closed the connection");
        return true;
    }
    http_stream_close(&connection->upstream);
    connection->reused = false;
    if (http_has_body(request) || !ch_list_has(CH_LIST("GET", "HEAD"), request->method))
        /* The client sees what we saw, a kept connection that closed, and knows what to do. */
        return enter(connection, PHASE_CLOSING);
    http_dial(connection);
    return true;
}

static bool await_response(http_connection *connection)
{
    http_exchange *exchange = &connection->exchange;
    http_message *response = &exchange->response;
    http_progress progress = http_read_head(connection->responses, &connection->upstream->in,
                                            exchange->request.method, response);
    if (progress == HTTP_INCOMPLETE)
        return connection->upstream->ended && lose_upstream(connection);
    connection->reused = false;
    if (progress == HTTP_MALFORMED) {
        http_give_up(connection, 502, "the response is malformed: %s",
                     http_reader_fault(connection->responses));
    } else if (response->status == 101 &&
               !(response->upgrade &&
                 ch_equal_any_case(response->upgrade, exchange->request.upgrade))) {
        http_give_up(connection, 502, "the server switched to a protocol that was not asked for");
    } else if (response->status < 200 && response->status != 101) {
        http_message_free(response);
    } else {
        http_step *judge = connection->relay->hooks.response;
        return hand_over(connection, judge ? judge : http_deliver);
    }
    return true;
}

static bool relay_response(http_connection *connection)
{
    http_progress progress = pass_response(connection, connection->client);
    return progress == HTTP_COMPLETE ? enter(connection, PHASE_ANSWERED)
                                     : progress == HTTP_MALFORMED;
}

static void pour(http_stream *from, http_stream *to, uint64_t *count)
{
    *count += from->in.length;
    http_buffer_move(&from->in, &to->out);
    to->finishing |= from->ended;
}

static bool splice_streams(http_connection *connection)
{
    http_stream *client = connection->client, *upstream = connection->upstream;
    if (!connection->uploading)
        pour(client, upstream, &connection->exchange.sent);
    pour(upstream, client, &connection->exchange.received);
    if (upstream->ended && (upstream->finished || upstream->failure))
        return enter(connection, PHASE_CLOSING);
    return false;
}

/* ---- The end --------------------------------------------------------------------------------- */

static bool answered(http_connection *connection)
{
    if (connection->last || connection->uploading)
        return enter(connection, PHASE_CLOSING);
    http_end_exchange(connection);
    return enter(connection, PHASE_AWAIT_REQUEST);
}

static bool closing(http_connection *connection)
{
    http_stream *client = connection->client;
    if (connection->open)
        http_stream_close(&connection->upstream);
    http_end_exchange(connection);
    http_pool_put(connection);
    http_buffer_consume(&client->in, client->in.length);
    client->finishing = true;
    bool stuck = client->failure && !client->wire_out.length;
    return client->ended && (client->finished || stuck) && enter(connection, PHASE_GONE);
}

static const struct {
    phase_step *step;
    bool forwarded;
} phases[] = {
    [PHASE_AWAIT_REQUEST] = {await_request},
    [PHASE_WITH_OWNER] = {NULL},
    [PHASE_HOLD_REQUEST] = {hold_request},
    [PHASE_AWAIT_RESPONSE] = {await_response, true},
    [PHASE_HOLD_RESPONSE] = {hold_response, true},
    [PHASE_RELAY_RESPONSE] = {relay_response, true},
    [PHASE_SPLICE] = {splice_streams, true},
    [PHASE_ANSWERED] = {answered},
    [PHASE_CLOSING] = {closing},
    [PHASE_GONE] = {NULL},
};

bool http_advance(http_connection *connection)
{
    http_phase phase = connection->phase;
    if (!phases[phase].step)
        return false;
    if (connection->client->failure && phase != PHASE_CLOSING) {
        connection->exchange.failure = connection->client->failure;
        return enter(connection, PHASE_CLOSING);
    }
    return (phases[phase].forwarded && upload(connection)) || phases[phase].step(connection);
}
