/* Finds a connection to a request's origin, and another if that one fails before it answers. */
#include "common/http/connection.h"
#include "util/socket.h"
#include "util/strvec.h"
#include "util/text.h"

enum {
    /* With the usual 200 KB, a large upload stalls each time the origin pauses to write a piece. */
    UNIX_SEND_BUFFER = 2 << 20,
    RETRY_LIMIT = 8, /* for a request that an HTTP/2 origin says it did not process */
};

void http_release_siblings(http_connection *connection, bool shared)
{
    http_siblings *siblings = connection->siblings;
    if (siblings && shared)
        siblings->dial_separately = false;
    if (!siblings || siblings->dialler != connection)
        return;
    *siblings = (http_siblings){.dial_separately = !shared};
    for (http_connection *at = LIST_FIRST(&connection->relay->connections); at;
         at = LIST_NEXT(at, link))
        if (at->siblings == siblings && at->phase == PHASE_AWAIT_DIAL)
            http_connection_enter(at, PHASE_AWAIT_DIAL);
}

void http_use_new_upstream(http_connection *connection)
{
    bool shared = connection->upstream->version == HTTP_VERSION_2;
    if (shared)
        connection->relay->http2->share(connection);
    http_release_siblings(connection, shared);
    http_send_request(connection);
}

void http_dialled(http_exchange *exchange, int fd, http_filter *filter)
{
    http_connection *connection = (http_connection *)exchange;
    connection->upstream =
        http_stream_new(connection->relay->base, fd, http_connection_run, connection);
    if (filter)
        http_stream_set_filter(connection->upstream, filter);
    if (exchange->offer_http2 && filter) {
        http_connection_enter(connection, PHASE_NEGOTIATE);
        return;
    }
    connection->upstream->version = exchange->offer_http2 ? HTTP_VERSION_2 : HTTP_VERSION_1;
    http_use_new_upstream(connection);
}

static void dial(http_connection *connection)
{
    http_connection_enter(connection, PHASE_WITH_OWNER);
    if (connection->relay->hooks.dial) {
        connection->relay->hooks.dial(&connection->exchange);
        return;
    }
    ch_error err;
    int fd = ch_unix_connect(connection->origin, &err);
    if (fd < 0) {
        http_give_up(connection, 502, "%s", err.message);
        return;
    }
    (void)setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){UNIX_SEND_BUFFER}, sizeof(int));
    http_dialled(&connection->exchange, fd, NULL);
}

/* The origin may be about to close a pooled connection, so an HTTP/1 request takes one only if it
 * is safe to send again. An HTTP/2 stream always may, since it has no upstream connection left from
 * an earlier request. */
static bool may_use_pool(const http_connection *connection)
{
    const http_message *request = &connection->exchange.request;
    return connection->siblings || (ch_equal(request->method, "GET") && !http_has_body(request));
}

void http_find_upstream(http_connection *connection)
{
    http_siblings *siblings = connection->siblings;
    bool offer_http2 = connection->exchange.offer_http2;
    if (!connection->upstream && offer_http2)
        connection->relay->http2->join(connection);
    if (!connection->upstream && may_use_pool(connection))
        http_pool_take(connection);
    connection->reused = connection->upstream != NULL;
    bool together = siblings && offer_http2 && !siblings->dial_separately;
    if (connection->upstream) {
        http_send_request(connection);
    } else if (together && siblings->dialler) {
        http_connection_enter(connection, PHASE_AWAIT_DIAL);
    } else {
        if (together)
            siblings->dialler = connection;
        dial(connection);
    }
}

void http_forward(http_exchange *exchange, const char *origin)
{
    http_connection *connection = (http_connection *)exchange;
    exchange->offer_http2 &= connection->relay->http2 != NULL;
    if (!ch_equal(connection->origin, origin) || !http_is_idle(connection->upstream) ||
        ch_equal(exchange->request.method, "CONNECT")) {
        http_pool_put(connection);
        free(connection->origin);
        connection->origin = ch_copy(origin);
    }
    http_find_upstream(connection);
}

static bool may_send_again(http_connection *connection)
{
    const http_exchange *exchange = &connection->exchange;
    return connection->upstream->reset >= HTTP_RESET_UNPROCESSED &&
           (exchange->request.held || exchange->sent == connection->replay.length) &&
           connection->retries++ < RETRY_LIMIT;
}

void http_lose_upstream(http_connection *connection)
{
    const http_stream *upstream = connection->upstream;
    const http_message *request = &connection->exchange.request;
    if (may_send_again(connection)) {
        connection->exchange.offer_http2 = upstream->reset != HTTP_RESET_NEEDS_HTTP1;
        http_stream_close(&connection->upstream);
        http_find_upstream(connection);
        return;
    }
    bool repeatable =
        !http_has_body(request) && ch_list_has(CH_LIST("GET", "HEAD"), request->method);
    if (!connection->reused || upstream->in.length || upstream->reset ||
        (!repeatable && connection->siblings)) {
        http_give_up(connection, 502, "the server gave no answer: %s",
                     upstream->failure ? upstream->failure : "it closed the connection");
        return;
    }
    http_stream_close(&connection->upstream);
    connection->reused = false;
    if (repeatable)
        dial(connection);
    else /* repeating is unsafe, so close too and let the client decide whether to retry */
        http_connection_enter(connection, PHASE_CLOSING);
}
