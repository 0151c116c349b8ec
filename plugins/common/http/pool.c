/* Keeps idle connections to origins, so that a run of short-lived clients shares one handshake. */
#include "common/http/connection.h"
#include "util/text.h"

bool http_is_idle(const http_stream *upstream)
{
    return upstream && !upstream->http2 && !upstream->ended && !upstream->finishing &&
           !upstream->finished && !upstream->in.length && !http_stream_unsent(upstream);
}

static void drop(http_spare *spare)
{
    http_stream_close(&spare->stream);
    free(spare->origin);
    *spare = (http_spare){0};
}

/* Drops a pooled connection if its origin closes it or sends anything. */
static void watch(void *data)
{
    http_spare *spare = data;
    (void)http_stream_read(spare->stream);
    if (http_is_idle(spare->stream))
        http_stream_wait(spare->stream, true);
    else
        drop(spare);
}

void http_pool_put(http_connection *connection)
{
    if (!http_is_idle(connection->upstream)) {
        http_stream_close(&connection->upstream);
        return;
    }
    http_spare *pool = connection->relay->pool, *oldest = pool;
    /* Under a low limit on open files, fewer are kept. */
    for (size_t i = 1; i < HTTP_POOL_SIZE && i < connection->relay->limit / 4; i++)
        if (pool[i].since < oldest->since)
            oldest = &pool[i];
    drop(oldest);
    *oldest = (http_spare){CH_TAKE(connection->upstream), CH_TAKE(connection->origin), ch_now_ms()};
    oldest->stream->wake = watch;
    oldest->stream->data = oldest;
    watch(oldest);
}

void http_pool_take(http_connection *connection)
{
    for (size_t i = 0; i < HTTP_POOL_SIZE && !connection->upstream; i++) {
        http_spare *spare = &connection->relay->pool[i];
        if (!ch_equal(spare->origin, connection->origin))
            continue;
        if (ch_now_ms() - spare->since < HTTP_FRESH_MS) {
            connection->upstream = CH_TAKE(spare->stream);
            connection->upstream->wake = http_connection_run;
            connection->upstream->data = connection;
        }
        drop(spare);
    }
}

void http_pool_free(http_relay *relay)
{
    for (size_t i = 0; i < HTTP_POOL_SIZE; i++)
        drop(&relay->pool[i]);
}
