/* nghttp2's callbacks: what each frame does to its stream, and the limits on a peer. */
#include "common/http/http2_private.h"

enum {
    FRAME_HEADER = 9,
    FIELD_OVERHEAD = 32, /* as HTTP/2 counts a field's size */
    /* Past HTTP_HEAD_LIMIT a request gets a 400. Past this its connection is closed. */
    FIELD_BYTES_LIMIT = 4 * HTTP_HEAD_LIMIT,
};

static http2_stream *stream_of(const http2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session->nghttp2, id);
}

static int fail_session(http2_session *session, const char *cause)
{
    http2_fail(session, cause);
    return NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* Limits the rate of resets, since a client that resets its streams, or makes us reset them,
 * escapes the limit on open streams (the "rapid reset" attack). Each reset moves resets_paid_until
 * later, and the connection is closed when that is too far ahead. */
static int count_reset(http2_session *session)
{
    const int64_t cost_ms = 1000 / HTTP2_RESETS_PER_SECOND, now = ch_now_ms();
    if (session->origin)
        return 0;
    if (session->resets_paid_until < now)
        session->resets_paid_until = now;
    session->resets_paid_until += cost_ms;
    if (session->resets_paid_until - now > cost_ms * HTTP2_RESET_BURST)
        return fail_session(session, "the client reset too many HTTP/2 streams");
    return 0;
}

static void reset(const http2_session *session, int32_t id, nghttp2_error_code code)
{
    (void)nghttp2_submit_rst_stream(session->nghttp2, NGHTTP2_FLAG_NONE, id, code);
}

/* ---- Receiving ------------------------------------------------------------------------------- */

static int on_begin_frame(CH_UNUSED nghttp2_session *nghttp2, const nghttp2_frame_hd *header,
                          void *data)
{
    http2_session *session = data;
    session->continuations = header->type == NGHTTP2_CONTINUATION ? session->continuations + 1 : 0;
    if (session->continuations > HTTP2_CONTINUATION_LIMIT)
        return fail_session(session, "an HTTP/2 head had too many CONTINUATION frames");
    return header->type == NGHTTP2_RST_STREAM ? count_reset(session) : 0;
}

static int on_begin_headers(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *data)
{
    http2_session *session = data;
    int32_t id = frame->hd.stream_id;
    http2_stream *stream = stream_of(session, id);
    if (stream) {
        stream->field_bytes = 0;
    } else if (session->relay->sessions->client_streams >= 2 * session->relay->limit) {
        reset(session, id, NGHTTP2_REFUSED_STREAM);
    } else if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        (void)nghttp2_session_set_stream_user_data(nghttp2, id, http2_stream_new(session, id));
    }
    return 0;
}

static int on_header(CH_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame,
                     const uint8_t *name, size_t name_length, const uint8_t *value,
                     size_t value_length, CH_UNUSED uint8_t flags, void *data)
{
    http2_stream *stream = stream_of(data, frame->hd.stream_id);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    stream->field_bytes += name_length + value_length + FIELD_OVERHEAD;
    if (stream->field_bytes > FIELD_BYTES_LIMIT)
        return fail_session(data, "an HTTP/2 head was far larger than 64 KiB");
    http2_add_field(stream, (const char *)name, (const char *)value);
    return 0;
}

static void start_exchange(http2_stream *stream)
{
    http2_session *session = stream->session;
    http_connection *connection = http_connection_new(session->relay, &stream->stream);
    connection->exchange.client_data = session->client_data;
    connection->siblings = &session->siblings;
    http_connection_enter(connection, PHASE_AWAIT_REQUEST);
}

static void finish_head(http2_stream *stream, bool end)
{
    if (stream->head.status / 100 == 1) {
        http_message_free(&stream->head);
        return;
    }
    stream->has_head = true;
    stream->ended_with_head = end;
    if (!stream->session->origin)
        start_exchange(stream);
}

static int on_frame_received(CH_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame,
                             void *data)
{
    http2_session *session = data;
    uint8_t type = frame->hd.type;
    session->takes_no_more |= type == NGHTTP2_GOAWAY;
    http2_stream *stream = stream_of(session, frame->hd.stream_id);
    if (!stream || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA))
        return 0;
    bool end = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (type == NGHTTP2_HEADERS && !stream->has_head) {
        finish_head(stream, end);
    } else if (type == NGHTTP2_HEADERS && stream->fault) {
        reset(session, stream->id, NGHTTP2_ENHANCE_YOUR_CALM);
        return 0;
    }
    stream->stream.complete |= end;
    http2_wake_stream(stream);
    return 0;
}

/* The connection's window is opened again at once. Only each stream's own window slows the peer, so
 * that one stalled stream does not stop the others. */
static int on_data(nghttp2_session *nghttp2, CH_UNUSED uint8_t flags, int32_t id,
                   const uint8_t *bytes, size_t length, void *data)
{
    const http2_session *session = data;
    http2_stream *stream = stream_of(session, id);
    (void)nghttp2_session_consume_connection(nghttp2, length);
    if (!stream || !stream->stream.wake) {
        (void)nghttp2_session_consume_stream(nghttp2, id, length);
        return 0;
    }
    /* The rest of what was read is probably for the same stream, so make room only once. */
    if (!stream->stream.in.memory && session->stream_count == 1)
        (void)http_buffer_reserve(&stream->stream.in, session->socket->in.length);
    http_buffer_add(&stream->stream.in, bytes, length);
    stream->unacknowledged += length;
    http2_wake_stream(stream);
    return 0;
}

static int on_stream_closed(CH_UNUSED nghttp2_session *nghttp2, int32_t id, uint32_t code,
                            void *data)
{
    http2_stream *stream = stream_of(data, id);
    if (!stream)
        return 0;
    stream->stream.reset = code == NGHTTP2_REFUSED_STREAM      ? HTTP_RESET_UNPROCESSED
                           : code == NGHTTP2_HTTP_1_1_REQUIRED ? HTTP_RESET_NEEDS_HTTP1
                                                               : HTTP_RESET_FAILED;
    http2_stream_closed(stream, "the HTTP/2 stream was reset");
    return 0;
}

/* ---- Sending --------------------------------------------------------------------------------- */

static bool is_full(http2_session *session)
{
    session->full = http_stream_unsent(session->socket) >= (size_t)2 * HTTP_PIECE;
    return session->full;
}

static ssize_t send_bytes(CH_UNUSED nghttp2_session *nghttp2, const uint8_t *bytes, size_t length,
                          CH_UNUSED int flags, void *data)
{
    http2_session *session = data;
    if (is_full(session))
        return NGHTTP2_ERR_WOULDBLOCK;
    http_buffer_add(&session->socket->out, bytes, length);
    return (ssize_t)length;
}

/* Says how long the next DATA frame is. send_body() then copies it to the socket's queue. */
/* NOLINTNEXTLINE(readability-non-const-parameter): nghttp2 chose the types */
static ssize_t measure_body(CH_UNUSED nghttp2_session *nghttp2, CH_UNUSED int32_t id,
                            CH_UNUSED uint8_t *unused, size_t room, uint32_t *flags,
                            nghttp2_data_source *source, CH_UNUSED void *data)
{
    http2_stream *stream = source->ptr;
    size_t waiting = stream->stream.out.length;
    if (!waiting && !stream->ending) {
        stream->deferred = true;
        return NGHTTP2_ERR_DEFERRED;
    }
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (waiting > room || !stream->ending)
        return (ssize_t)(waiting > room ? room : waiting);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream->trailers_out.header_count) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (http2_submit_trailers(stream) < 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)waiting;
}

static int send_body(CH_UNUSED nghttp2_session *nghttp2, nghttp2_frame *frame,
                     const uint8_t *header, size_t length, CH_UNUSED nghttp2_data_source *source,
                     void *data)
{
    http2_session *session = data;
    /* The stream may have been reset while this frame waited for room. */
    http2_stream *stream = stream_of(session, frame->hd.stream_id);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (is_full(session))
        return NGHTTP2_ERR_WOULDBLOCK;
    http_buffer *body = &stream->stream.out, *out = &session->socket->out;
    if (!out->length)
        (void)http_buffer_reserve(out, body->length < HTTP_PIECE ? length : HTTP_PIECE);
    http_buffer_add(out, header, FRAME_HEADER);
    http_buffer_add(out, body->data, length);
    http_buffer_consume(body, length);
    http2_wake_stream(stream);
    return 0;
}

static int on_frame_sent(CH_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame, void *data)
{
    return frame->hd.type == NGHTTP2_RST_STREAM ? count_reset(data) : 0;
}

/* Without this, a stream whose head nghttp2 will not send would wait for ever. */
static int on_frame_not_sent(CH_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame,
                             int error, void *data)
{
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat != NGHTTP2_HCAT_REQUEST &&
        error == NGHTTP2_ERR_FRAME_SIZE_ERROR)
        reset(data, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    return 0;
}

nghttp2_data_provider http2_body_of(http2_stream *stream)
{
    return (nghttp2_data_provider){.source.ptr = stream, .read_callback = measure_body};
}

nghttp2_session_callbacks *http2_callbacks(void)
{
    nghttp2_session_callbacks *calls;
    if (nghttp2_session_callbacks_new(&calls) != 0)
        abort();
    nghttp2_session_callbacks_set_on_begin_frame_callback(calls, on_begin_frame);
    nghttp2_session_callbacks_set_on_begin_headers_callback(calls, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(calls, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(calls, on_frame_received);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(calls, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(calls, on_stream_closed);
    nghttp2_session_callbacks_set_send_callback(calls, send_bytes);
    nghttp2_session_callbacks_set_send_data_callback(calls, send_body);
    nghttp2_session_callbacks_set_on_frame_send_callback(calls, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(calls, on_frame_not_sent);
    return calls;
}
