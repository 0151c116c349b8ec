/* An HTTP/2 stream, as an exchange uses it in the place of a socket. */
#include "common/http/http2_private.h"

/* A stream's flow-control window limits both its memory and, on a slow round trip, its speed. So it
 * starts small, and grows while its reader keeps up. All streams together may grow by at most
 * SHARED_WINDOW. */
enum {
    FIRST_WINDOW = NGHTTP2_INITIAL_WINDOW_SIZE,
    SECOND_WINDOW = 512 << 10,
    LARGEST_WINDOW = 8 << 20,
    SHARED_WINDOW = 64 << 20,
};

static http2_stream *as_http2(http_stream *stream)
{
    return (http2_stream *)stream;
}

static void free_stream(http2_stream *self)
{
    http2_session *session = self->session;
    LIST_REMOVE(self, link);
    session->relay->sessions->client_streams -= !session->origin;
    session->relay->sessions->extra_window -= self->window - FIRST_WINDOW;
    if (!--session->stream_count) {
        session->idle_since = ch_now_ms();
        http2_wake_session(session);
    }
    event_free(self->stream.read_event);
    http_buffer_free(&self->stream.in);
    http_buffer_free(&self->stream.out);
    http_message_free(&self->head);
    http_message_free(&self->trailers);
    http_message_free(&self->trailers_out);
    free(self);
}

/* Tells the exchange that it gets no more, and can send no more. */
static void break_off(http2_stream *self, const char *cause)
{
    http_stream *stream = &self->stream;
    stream->finished = true;
    /* A response that has fully arrived can still be delivered. A request that has fully arrived is
     * given up, since its client can no longer get the answer. */
    if (!stream->ended && (!stream->complete || !self->session->origin)) {
        stream->ended = true;
        stream->failure = cause;
    }
    http2_wake_stream(self);
}

void http2_stream_closed(http2_stream *stream, const char *cause)
{
    stream->closed = true;
    if (stream->stream.wake)
        break_off(stream, cause);
    else
        free_stream(stream);
}

static http_progress read_head(http_stream *stream, http_reader *reader, const char *answering,
                               http_message *message)
{
    http2_stream *self = as_http2(stream);
    if (!self->has_head)
        return HTTP_INCOMPLETE;
    *message = self->head;
    self->head = (http_message){0};
    return self->fault ? http_reader_fail(reader, self->fault)
                       : http_check_head(reader, answering, self->ended_with_head, message);
}

static void read_trailers(http_stream *stream, http_message *trailers)
{
    *trailers = as_http2(stream)->trailers;
    as_http2(stream)->trailers = (http_message){0};
}

static void write_head(http_stream *stream, const http_message *message, bool end)
{
    http2_stream *self = as_http2(stream);
    if (self->closed)
        return;
    self->ending = end;
    int status = http2_submit_head(self, message, end);
    if (status < 0)
        http2_fail(self->session, nghttp2_strerror(status));
    http2_wake_session(self->session);
}

static void resume_body(http2_stream *self)
{
    if (!self->deferred || self->closed || (!self->stream.out.length && !self->ending))
        return;
    self->deferred = false;
    (void)nghttp2_session_resume_data(self->session->nghttp2, self->id);
    http2_wake_session(self->session);
}

static void write_end(http_stream *stream, const http_message *trailers)
{
    http2_stream *self = as_http2(stream);
    if (self->ending)
        return;
    self->ending = true;
    for (size_t i = 0; trailers && i < trailers->header_count; i++)
        http_add_header(&self->trailers_out, trailers->headers[i].name, trailers->headers[i].value);
    resume_body(self);
}

/* A small piece is left until the session next runs, so that many streams share one write. */
static bool flush(http_stream *stream)
{
    size_t before = stream->out.length;
    resume_body(as_http2(stream));
    if (before >= HTTP_PIECE)
        http2_send(as_http2(stream)->session);
    return stream->out.length < before;
}

static void grow_window(http2_stream *self)
{
    size_t *extra = &self->session->relay->sessions->extra_window;
    size_t wanted = self->window == FIRST_WINDOW ? SECOND_WINDOW : self->window * 2;
    if (wanted > LARGEST_WINDOW || *extra + wanted - self->window > SHARED_WINDOW)
        return;
    *extra += wanted - self->window;
    self->window = wanted;
    self->kept_up = 0;
    (void)nghttp2_session_set_local_window_size(self->session->nghttp2, NGHTTP2_FLAG_NONE, self->id,
                                                (int32_t)wanted);
}

static void acknowledge(http_stream *stream)
{
    http2_stream *self = as_http2(stream);
    size_t taken = self->unacknowledged - stream->in.length;
    if (!taken || self->closed || stream->complete)
        return;
    self->unacknowledged -= taken;
    (void)nghttp2_session_consume_stream(self->session->nghttp2, self->id, taken);
    bool first = self->window == FIRST_WINDOW;
    self->kept_up = first || taken <= self->window / 2 ? self->kept_up + taken : 0;
    if (self->kept_up >= (first ? self->window / 2 : self->window))
        grow_window(self);
    http2_wake_session(self->session);
}

static void close_stream(http_stream *stream)
{
    http2_stream *self = as_http2(stream);
    http2_session *session = self->session;
    stream->wake = NULL;
    (void)event_del(stream->read_event);
    if (self->closed || !self->id) {
        free_stream(self);
        return;
    }
    http_buffer_free(&stream->in);
    acknowledge(stream);
    /* A client that has its whole answer may finish its upload, which is discarded. */
    if (!self->ending || (session->origin && !stream->complete))
        (void)nghttp2_submit_rst_stream(session->nghttp2, NGHTTP2_FLAG_NONE, self->id,
                                        session->origin ? NGHTTP2_CANCEL : NGHTTP2_INTERNAL_ERROR);
    http2_wake_session(session);
}

static void on_wake(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *data)
{
    http_stream *stream = data;
    stream->wake(stream->data);
}

void http2_wake_stream(http2_stream *stream)
{
    if (stream->stream.wake)
        event_active(stream->stream.read_event, 0, 0);
}

http2_stream *http2_stream_new(http2_session *session, int32_t id)
{
    static const http_stream_ops ops = {read_head, read_trailers, write_head,  write_end,
                                        flush,     acknowledge,   close_stream};
    http2_stream *self = ch_alloc(sizeof *self);
    self->stream = (http_stream){
        .http2 = &ops, .fd = -1, .read_event = evtimer_new(session->relay->base, on_wake, self)};
    self->session = session;
    self->id = id;
    self->window = FIRST_WINDOW;
    LIST_INSERT_HEAD(&session->streams, self, link);
    session->stream_count++;
    session->relay->sessions->client_streams += !session->origin;
    return self;
}
