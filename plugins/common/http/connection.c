/* Drives one client's connection: when to read, when to wait, and when to give up. */
#include "common/http/connection.h"

enum {
    LINGER_SECONDS = 30,    /* for a client to stop sending, so that it can read our last answer */
    ABANDONED_SECONDS = 60, /* for an origin to send more, once its client has half-closed */
};

static void on_resume(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *connection)
{
    http_connection_run(connection);
}

static void on_timeout(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *connection)
{
    http_connection_free(connection);
}

http_connection *http_connection_new(http_relay *relay, http_stream *client)
{
    http_connection *connection = ch_alloc(sizeof *connection);
    *connection = (http_connection){
        .exchange.owner = relay->owner,
        .relay = relay,
        .client = client,
        .requests = http_reader_new(),
        .responses = http_reader_new(),
        .resume = evtimer_new(relay->base, on_resume, connection),
        .timer = evtimer_new(relay->base, on_timeout, connection),
    };
    client->wake = http_connection_run;
    client->data = connection;
    LIST_INSERT_HEAD(&relay->connections, connection, link);
    return connection;
}

void http_connection_enter(http_connection *connection, http_phase phase)
{
    connection->phase = phase;
    if (phase == PHASE_AWAIT_REQUEST)
        connection->idle_since = ch_now_ms();
    (void)event_del(connection->timer);
    if (!connection->running)
        event_active(connection->resume, 0, 0);
}

void http_set_held_bytes(http_connection *connection, size_t bytes)
{
    connection->relay->held_bytes -= connection->held_bytes;
    connection->relay->held_bytes += bytes;
    connection->held_bytes = bytes;
}

void http_end_exchange(http_connection *connection)
{
    http_exchange *exchange = &connection->exchange;
    if (connection->in_exchange && connection->relay->hooks.done)
        connection->relay->hooks.done(exchange);
    http_release_siblings(connection, false);
    http_set_held_bytes(connection, 0);
    http_buffer_free(&connection->replay);
    http_buffer_free(&connection->to_rewrite);
    http_message_free(&exchange->request);
    http_message_free(&exchange->response);
    ch_strbuf_free(&exchange->rewritten);
    *exchange = (http_exchange){.owner = exchange->owner, .client_data = exchange->client_data};
    if (connection->client_filter)
        connection->client_filter->free(connection->client_filter);
    free(connection->cause);
    size_t start = offsetof(http_connection, in_exchange);
    memset((char *)connection + start, 0, sizeof *connection - start);
}

void http_connection_free(http_connection *connection)
{
    http_relay *relay = connection->relay;
    http_end_exchange(connection);
    LIST_REMOVE(connection, link);
    if (connection->client && !connection->client->http2)
        http_relay_client_closed(relay, connection->exchange.client_data);
    http_stream_close(&connection->client);
    http_stream_close(&connection->upstream);
    http_reader_free(connection->requests);
    http_reader_free(connection->responses);
    event_free(connection->resume);
    event_free(connection->timer);
    free(connection->origin);
    free(connection);
}

/* One side is read only when the other has accepted all that was read before. The kernel's buffers
 * keep the data flowing, and ours stay at about HTTP_PIECE bytes. */
static bool wants_client(const http_connection *connection)
{
    if (connection->phase == PHASE_AWAIT_REQUEST)
        return http_stream_unsent(connection->client) < HTTP_PIECE;
    return !connection->client->in.length &&
           !(connection->upstream && connection->upstream->blocked &&
             !connection->upstream->finished) &&
           !(connection->upstream && connection->upstream->out.length >= HTTP_PIECE);
}

static bool wants_upstream(const http_connection *connection)
{
    if (connection->phase == PHASE_AWAIT_RESPONSE || connection->phase == PHASE_NEGOTIATE)
        return true;
    /* An HTTP/2 stream sends small pieces later, together with those of the client's other streams,
     * so a few unsent bytes must not stop the reading. */
    size_t most = connection->client->http2 ? HTTP_PIECE - 1 : 0;
    return !connection->upstream->in.length && http_stream_unsent(connection->client) <= most;
}

static void set_timer(http_connection *connection)
{
    int seconds = 0;
    bool renew = false;
    if (connection->phase == PHASE_AWAIT_REQUEST) {
        seconds = connection->silence_seconds ? connection->silence_seconds : HTTP_HEAD_SECONDS;
    } else if (connection->phase == PHASE_CLOSING) {
        seconds = LINGER_SECONDS;
    } else if (connection->client->ended && connection->phase != PHASE_WITH_OWNER &&
               connection->phase != PHASE_SPLICE) {
        seconds = ABANDONED_SECONDS;
        renew = true;
    }
    if (!seconds || connection->client->blocked)
        (void)event_del(connection->timer);
    else if (renew || !evtimer_pending(connection->timer, NULL))
        (void)evtimer_add(connection->timer, &(struct timeval){.tv_sec = seconds});
}

static bool take_turn(http_connection *connection)
{
    bool changed = wants_client(connection) && http_stream_read(connection->client);
    if (changed && connection->silence_seconds) {
        connection->silence_seconds = 0;
        (void)event_del(connection->timer);
    }
    if (connection->upstream && wants_upstream(connection))
        changed |= http_stream_read(connection->upstream);
    while (http_advance(connection))
        changed = true;
    if (connection->phase == PHASE_GONE)
        return false;
    changed |= http_stream_flush(connection->client);
    if (connection->upstream)
        changed |= http_stream_flush(connection->upstream);
    return changed;
}

void http_connection_run(void *data)
{
    http_connection *connection = data;
    connection->running = true;
    while (take_turn(connection))
        continue;
    connection->running = false;
    if (connection->phase == PHASE_GONE) {
        http_connection_free(connection);
        return;
    }
    http_stream_wait(connection->client, wants_client(connection));
    if (connection->upstream)
        http_stream_wait(connection->upstream, wants_upstream(connection));
    set_timer(connection);
}
