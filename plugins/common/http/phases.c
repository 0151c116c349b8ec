/* What an exchange does in each phase with the bytes that have arrived. */
#include "common/http/connection.h"
#include "util/text.h"

#define HTTP2_START "PRI * HTTP/2.0"

/* Each of these says whether anything changed. */
typedef bool phase_step(http_connection *connection);

static bool enter(http_connection *connection, http_phase phase)
{
    http_connection_enter(connection, phase);
    return true;
}

static bool hand_to_owner(http_connection *connection, http_step *step)
{
    http_connection_enter(connection, PHASE_WITH_OWNER);
    step(&connection->exchange);
    return true;
}

/* Gives true while the client's first bytes could be the start of HTTP/2. */
static bool may_be_http2(http_connection *connection)
{
    const http_buffer *in = &connection->client->in;
    size_t length = in->length < strlen(HTTP2_START) ? in->length : strlen(HTTP2_START);
    if (connection->may_start_http2 && length && memcmp(in->data, HTTP2_START, length) != 0)
        connection->may_start_http2 = false;
    return connection->may_start_http2;
}

static bool await_request(http_connection *connection)
{
    http_stream *client = connection->client;
    if (may_be_http2(connection)) {
        if (client->in.length < strlen(HTTP2_START))
            return client->ended && enter(connection, PHASE_CLOSING);
        connection->relay->http2->serve(connection);
        return enter(connection, PHASE_GONE);
    }
    if (connection->upstream && !http_is_idle(connection->upstream))
        http_stream_close(&connection->upstream);
    if (http_stream_unsent(client) >= HTTP_PIECE)
        return false;
    http_progress progress =
        http_receive_head(client, connection->requests, NULL, &connection->exchange.request);
    if (progress == HTTP_INCOMPLETE)
        return client->ended && enter(connection, PHASE_CLOSING);
    connection->in_exchange = true;
    connection->exchange.over_http2 = client->http2 != NULL;
    connection->close_after = connection->exchange.request.closes_connection;
    connection->exchange.request.closes_connection = false;
    if (progress == HTTP_COMPLETE)
        return hand_to_owner(connection, connection->relay->hooks.request);
    http_give_up(connection, 400, "the request is malformed: %s",
                 http_reader_fault(connection->requests));
    return true;
}

/* ---- Bodies, either way ---------------------------------------------------------------------- */

static bool after_holding(http_connection *connection, http_message *message, http_progress got)
{
    if (got != HTTP_COMPLETE)
        return got == HTTP_MALFORMED;
    if (message->method)
        http_set_held_bytes(connection, message->body.length);
    /* The answer to a HEAD keeps the length of the body that it does not have. */
    message->held = message->method || !ch_equal(connection->exchange.request.method, "HEAD");
    return hand_to_owner(connection, connection->after_hold);
}

static bool hold_request(http_connection *connection)
{
    return after_holding(connection, &connection->exchange.request,
                         http_pass_request(connection, true));
}

static bool hold_response(http_connection *connection)
{
    return after_holding(connection, &connection->exchange.response,
                         http_pass_response(connection, true));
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
    if (http_pass_request(connection, false) == HTTP_INCOMPLETE)
        return false;
    connection->uploading = false;
    return true;
}

/* ---- The response ---------------------------------------------------------------------------- */

static bool lose_upstream(http_connection *connection)
{
    http_lose_upstream(connection);
    return true;
}

static bool await_dial(http_connection *connection)
{
    if (connection->siblings->dialler)
        return false;
    http_find_upstream(connection);
    return true;
}

static bool negotiate(http_connection *connection)
{
    if (connection->upstream->version == HTTP_VERSION_ANY)
        return connection->upstream->ended && lose_upstream(connection);
    http_use_new_upstream(connection);
    return true;
}

static bool await_response(http_connection *connection)
{
    http_exchange *exchange = &connection->exchange;
    http_message *response = &exchange->response;
    http_progress progress = http_receive_head(connection->upstream, connection->responses,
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
        return hand_to_owner(connection, judge ? judge : http_deliver);
    }
    return true;
}

static bool relay_response(http_connection *connection)
{
    http_progress progress = http_pass_response(connection, false);
    return progress == HTTP_COMPLETE ? enter(connection, PHASE_ANSWERED)
                                     : progress == HTTP_MALFORMED;
}

static void move_raw_bytes(http_stream *from, http_stream *to, uint64_t *count)
{
    *count += from->in.length;
    http_buffer_move(&from->in, &to->out);
    to->finishing |= from->ended;
}

static bool splice_streams(http_connection *connection)
{
    http_stream *client = connection->client, *upstream = connection->upstream;
    if (!connection->uploading)
        move_raw_bytes(client, upstream, &connection->exchange.sent);
    if (connection->exchange.rewrite_response && upstream->in.length)
        http_pass_upgraded(connection);
    if (connection->phase != PHASE_SPLICE)
        return true;
    move_raw_bytes(upstream, client, &connection->exchange.received);
    client->aborting |= upstream->ended && upstream->failure;
    if (upstream->ended && (upstream->finished || upstream->failure))
        return enter(connection, PHASE_CLOSING);
    return false;
}

/* ---- The end --------------------------------------------------------------------------------- */

static bool answered(http_connection *connection)
{
    if (connection->close_after || connection->uploading)
        return enter(connection, PHASE_CLOSING);
    http_end_exchange(connection);
    return enter(connection, connection->client->http2 ? PHASE_CLOSING : PHASE_AWAIT_REQUEST);
}

static bool closing(http_connection *connection)
{
    http_stream *client = connection->client;
    if (connection->in_exchange)
        http_stream_close(&connection->upstream);
    http_end_exchange(connection);
    http_pool_put(connection);
    if (client->http2 || (client->aborting && client->finished))
        return enter(connection, PHASE_GONE);
    http_buffer_consume(&client->in, client->in.length);
    client->finishing = true;
    bool stuck = client->failure && !client->wire_out.length;
    return client->ended && (client->finished || stuck) && enter(connection, PHASE_GONE);
}

static const struct {
    phase_step *step;
    bool forwarded; /* the origin has the request's head, and its body may still be uploading */
} phases[] = {
    [PHASE_AWAIT_REQUEST] = {await_request},
    [PHASE_WITH_OWNER] = {NULL},
    [PHASE_HOLD_REQUEST] = {hold_request},
    [PHASE_AWAIT_DIAL] = {await_dial},
    [PHASE_NEGOTIATE] = {negotiate},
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
