/* An HTTP/2 connection's life: starting it, moving its bytes, sharing it and ending it. */
#include "common/http/http2_private.h"
#include "util/text.h"

enum {
    CONNECTION_WINDOW = 1 << 30,
    QUEUED_FRAME_LIMIT = 4096, /* for a peer that asks for answers and does not read them */
    STREAMS_PER_ORIGIN = 256,  /* on one connection, if the origin allows as many */
    IDLE_ORIGIN_LIMIT = 16,    /* connections, with at most one to each origin */
    LAST_STREAM_ID = 1 << 30,  /* a connection gets no new streams long before its IDs run out */
};

void http2_wake_session(http2_session *session)
{
    event_active(session->resume, 0, 0);
}

void http2_fail(http2_session *session, const char *cause)
{
    if (!session->failure)
        session->failure = ch_copy(cause);
    http2_wake_session(session);
}

void http2_send(http2_session *session)
{
    for (bool again = true; again && !session->failure;) {
        session->full = false;
        int status = nghttp2_session_send(session->nghttp2);
        if (status < 0)
            http2_fail(session, nghttp2_strerror(status));
        (void)http_stream_flush(session->socket);
        again = session->full && !session->socket->blocked;
    }
    if (!session->failure && session->socket->blocked)
        http_stream_wait(session->socket, true);
}

static void receive(http2_session *session)
{
    http_stream *socket = session->socket;
    (void)http_stream_read(socket);
    if (socket->in.length) {
        session->last_heard = ch_now_ms();
        ssize_t status = nghttp2_session_mem_recv(
            session->nghttp2, (const uint8_t *)socket->in.data, socket->in.length);
        http_buffer_consume(&socket->in, socket->in.length);
        if (status < 0)
            http2_fail(session, nghttp2_strerror((int)status));
        else if (nghttp2_session_get_outbound_queue_size(session->nghttp2) > QUEUED_FRAME_LIMIT)
            http2_fail(session, "the HTTP/2 peer does not read what it asks for");
    }
}

static void check_for_end(http2_session *session)
{
    const http_stream *socket = session->socket;
    if (session->failure)
        return;
    /* After a failed write, an origin's last answers may still be waiting to be read. */
    if (socket->ended || (socket->failure && !session->origin))
        http2_fail(session, socket->failure ? socket->failure : "the connection was closed");
    else if (!nghttp2_session_want_read(session->nghttp2) &&
             !nghttp2_session_want_write(session->nghttp2) && !http_stream_unsent(socket))
        http2_fail(session, "the HTTP/2 connection was ended");
}

static void disconnect(http2_session *session)
{
    nghttp2_session_del(CH_TAKE(session->nghttp2));
    http_stream_close(&session->socket);
    for (http2_stream *stream = LIST_FIRST(&session->streams), *next; stream; stream = next) {
        next = LIST_NEXT(stream, link);
        http2_stream_closed(stream, session->failure);
    }
}

static void free_session(http2_session *session)
{
    disconnect(session);
    LIST_REMOVE(session, link);
    if (!session->origin)
        http_relay_client_closed(session->relay, session->client_data);
    event_free(session->resume);
    event_free(session->idle_timer);
    free(session->failure);
    free(session->origin);
    free(session);
}

/* Closes a session that has no streams. The peer gets a GOAWAY, so it knows to send again any
 * request that was already on its way. */
static void close_idle_session(http2_session *session)
{
    if (!session->failure) {
        (void)nghttp2_session_terminate_session(session->nghttp2, NGHTTP2_NO_ERROR);
        http2_send(session);
    }
    free_session(session);
}

static bool is_worth_keeping(const http2_session *session)
{
    size_t idle = 0;
    for (const http2_session *other = LIST_FIRST(&session->relay->sessions->origins); other;
         other = LIST_NEXT(other, link)) {
        if (other == session || other->stream_count || other->failure)
            continue;
        if (++idle == IDLE_ORIGIN_LIMIT || ch_equal(other->origin, session->origin))
            return false;
    }
    return true;
}

static int64_t idle_limit_ms(const http2_session *session)
{
    return session->origin ? HTTP_FRESH_MS : (int64_t)HTTP_HEAD_SECONDS * 1000;
}

static void start_idle_timer(http2_session *session, int64_t ms)
{
    (void)evtimer_add(session->idle_timer, &(struct timeval){.tv_sec = (time_t)(ms / 1000 + 1)});
}

static void on_idle_timer(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *data)
{
    http2_session *session = data;
    bool busy = session->stream_count || (session->socket && http_stream_unsent(session->socket));
    int64_t left = idle_limit_ms(session) - (busy ? 0 : ch_now_ms() - session->idle_since);
    if (left > 0)
        start_idle_timer(session, left);
    else
        close_idle_session(session);
}

static void run(void *data)
{
    http2_session *session = data;
    if (!session->failure) {
        receive(session);
        http2_send(session);
        check_for_end(session);
    }
    if (session->failure && !session->stream_count)
        free_session(session);
    else if (session->failure && session->socket)
        disconnect(session);
    else if (session->origin && !session->stream_count && !is_worth_keeping(session))
        close_idle_session(session);
    else if (!session->failure)
        http_stream_wait(session->socket, true);
}

static void on_resume(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *session)
{
    run(session);
}

static void send_settings(const http2_session *session)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_STREAMS_PER_CLIENT},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_LIMIT},
        {NGHTTP2_SETTINGS_HEADER_TABLE_SIZE, HTTP2_HEADER_TABLE},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, /* last, since only an origin is sent it */
    };
    (void)nghttp2_submit_settings(session->nghttp2, NGHTTP2_FLAG_NONE, settings,
                                  CH_COUNT(settings) - !session->origin);
    (void)nghttp2_session_set_local_window_size(session->nghttp2, NGHTTP2_FLAG_NONE, 0,
                                                CONNECTION_WINDOW);
}

static http2_session *new_session(http_relay *relay, http_stream *socket, const char *origin)
{
    http2_sessions *all = relay->sessions;
    http2_session *session = ch_alloc(sizeof *session);
    *session = (http2_session){.relay = relay,
                               .socket = socket,
                               .origin = ch_copy(origin),
                               .resume = evtimer_new(relay->base, on_resume, session),
                               .idle_timer = evtimer_new(relay->base, on_idle_timer, session),
                               .idle_since = ch_now_ms(),
                               .last_heard = ch_now_ms()};
    socket->wake = run;
    socket->data = session;
    if ((origin ? nghttp2_session_client_new2 : nghttp2_session_server_new2)(
            &session->nghttp2, all->callbacks, session, all->options) != 0)
        abort();
    if (origin)
        LIST_INSERT_HEAD(&all->origins, session, link);
    else
        LIST_INSERT_HEAD(&all->clients, session, link);
    send_settings(session);
    start_idle_timer(session, idle_limit_ms(session));
    http2_wake_session(session);
    return session;
}

/* ---- What the relay calls -------------------------------------------------------------------- */

static void serve(http_connection *connection)
{
    http2_session *session = new_session(connection->relay, CH_TAKE(connection->client), NULL);
    session->client_data = connection->exchange.client_data;
}

static void open_stream(http2_session *session, http_connection *connection)
{
    connection->upstream = &http2_stream_new(session, 0)->stream;
    connection->upstream->wake = http_connection_run;
    connection->upstream->data = connection;
}

static void share(http_connection *connection)
{
    open_stream(new_session(connection->relay, connection->upstream, connection->origin),
                connection);
}

/* Whether a new request may use this connection. One that has long been silent may be dead, so it
 * gets no more requests. */
static bool has_room(const http2_session *session)
{
    return !session->failure && !session->socket->failure && !session->takes_no_more &&
           session->stream_count < STREAMS_PER_ORIGIN &&
           session->stream_count < nghttp2_session_get_remote_settings(
                                       session->nghttp2, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS) &&
           nghttp2_session_get_next_stream_id(session->nghttp2) < LAST_STREAM_ID &&
           ch_now_ms() - session->last_heard < HTTP_FRESH_MS;
}

static void join(http_connection *connection)
{
    for (http2_session *session = LIST_FIRST(&connection->relay->sessions->origins);
         session && !connection->upstream; session = LIST_NEXT(session, link))
        if (ch_equal(session->origin, connection->origin) && has_room(session))
            open_stream(session, connection);
}

static bool close_idle(http_relay *relay, int64_t before)
{
    http2_session *oldest = NULL;
    for (http2_session *at = LIST_FIRST(&relay->sessions->clients); at; at = LIST_NEXT(at, link))
        if (!at->stream_count && at->idle_since < before &&
            !(at->socket && http_stream_unsent(at->socket))) {
            oldest = at;
            before = at->idle_since;
        }
    if (oldest)
        close_idle_session(oldest);
    return oldest != NULL;
}

static void free_sessions(http2_session *session)
{
    for (http2_session *next; session; session = next) {
        next = LIST_NEXT(session, link);
        free_session(session);
    }
}

/* Every exchange has ended by now. */
static void free_all(http_relay *relay)
{
    CH_AUTO http2_sessions *all = relay->sessions;
    free_sessions(LIST_FIRST(&all->clients));
    free_sessions(LIST_FIRST(&all->origins));
    nghttp2_session_callbacks_del(all->callbacks);
    nghttp2_option_del(all->options);
}

void http_relay_enable_http2(http_relay *relay)
{
    static const http2_calls calls = {serve, share, join, close_idle, free_all};
    http2_sessions *all = relay->sessions = ch_alloc(sizeof *all);
    relay->http2 = &calls;
    all->callbacks = http2_callbacks();
    if (nghttp2_option_new(&all->options) != 0)
        abort();
    nghttp2_option_set_no_auto_window_update(all->options, 1);
    nghttp2_option_set_no_closed_streams(all->options, 1);
    /* Until an origin states its limit, assume the least that RFC 9113 recommends. */
    nghttp2_option_set_peer_max_concurrent_streams(all->options, 100);
    nghttp2_option_set_max_deflate_dynamic_table_size(all->options, HTTP2_HEADER_TABLE);
    nghttp2_option_set_max_send_header_block_length(all->options, (size_t)2 * HTTP_HEAD_LIMIT);
}
