/* Drives one client's connection: when to read, when to wait, and when to give up. */
#include "common/http/connection.h"

enum {
    LINGER_SECONDS = 30,    /* for a client to stop sending, so that it can read our last answer */
    ABANDONED_SECONDS = 60, /* for an origin to speak, once its client has half-closed */
};

static void on_resume(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *connection)
{
    http_connection_run(connection);
}

static void on_timeout(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *connection)
{
    http_connection_free(connection);
}

http_connection *http_connection_new(http_relay *relay, int fd)
{
    http_connection *connection = ch_alloc(sizeof *connection);
    *connection = (http_connection){
        .exchange.owner = relay->owner,
        .relay = relay,
        .client = http_stream_new(relay->base, fd, http_connection_run, connection),
        .requests = http_reader_new(),
        .responses = http_reader_new(),
        .resume = evtimer_new(relay->base, on_resume, connection),
        .timer = evtimer_new(relay->base, on_timeout, connection),
    };
    return connection;
}

void http_connection_enter(http_connection *connection, http_phase phase)
{
    connection->phase = phase;
    (void)event_del(connection->timer);
    if (!connection->running)
        event_active(connection->resume, 0, 0);
}

void http_end_exchange(http_connection *connection)
{
    http_exchange *exchange = &connection->exchange;
    if (connection->open && connection->relay->hooks.done)
        connection->relay->hooks.done(exchange);
    http_message_free(&exchange->request);
    http_message_free(&exchange->response);
    ch_strbuf_free(&exchange->rewritten);
    *exchange = (http_exchange){.owner = exchange->owner, .client_data = exchange->client_data};
    if (connection->client_filter)
        connection->client_filter->free(connection->client_filter);
    free(connection->cause);
    size_t start = offsetof(http_connection, open);
    memset((char *)connection + start, 0, sizeof *connection - start);
}

void http_connection_free(http_connection *connection)
{
    http_relay *relay = connection->relay;
    http_end_exchange(connection);
    if (relay->hooks.closed)
        relay->hooks.closed(connection->exchange.client_data);
    http_relay_forget(relay, connection);
    http_stream_close(&connection->client);
    http_stream_close(&connection->upstream);
    http_reader_free(connection->requests);
    http_reader_free(connection->responses);
    event_free(connection->resume);
    event_free(connection->timer);
    free(connection->origin);
    free(connection);
}

/* A side is read only when the other has taken all that came before: the kernel's buffers keep
 * the data flowing, and ours stay at one piece. */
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
    if (connection->phase == PHASE_AWAIT_RESPONSE)
        return true;
    return !connection->upstream->in.length && !http_stream_unsent(connection->client);
}

static void set_timer(http_connection *connection)
{
    int seconds = 0;
    bool renew = false;
    if (connection->phase == PHASE_AWAIT_REQUEST) {
        seconds = HTTP_HEAD_SECONDS;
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
    if (connection->upstream && wants_upstream(connection))
        changed |= http_stream_read(connection->upstream);
    while (http_advance(connection))
        changed = true;
    changed |= http_stream_flush(connection->client);
    if (connection->upstream)
        changed |= http_stream_flush(connection->upstream);
    return changed;
}

void http_connection_run(void *data)
{
    http_connection *connection = data;
    connection->running = true;
    while (take_turn(connection) && connection->phase != PHASE_GONE)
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
