#include "common/http/stream.h"

#include "util/socket.h"
#include "util/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

static void on_event(CH_UNUSED evutil_socket_t fd, short what, void *data)
{
    http_stream *stream = data;
    if (what & EV_READ)
        stream->readable = true;
    else
        stream->blocked = false;
    stream->wake(stream->data);
}

http_stream *http_stream_new(struct event_base *base, int fd, void (*wake)(void *), void *data)
{
    http_stream *stream = ch_alloc(sizeof *stream);
    *stream = (http_stream){
        .fd = fd,
        .wake = wake,
        .data = data,
        .read_event = event_new(base, fd, EV_READ | EV_PERSIST, on_event, stream),
        .write_event = event_new(base, fd, EV_WRITE | EV_PERSIST, on_event, stream),
    };
    if (!stream->read_event || !stream->write_event)
        abort();
    (void)ch_set_blocking(fd, false);
    /* Writes are gathered here, so the kernel's own delay would only add latency. */
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return stream;
}

static void run_filter(http_stream *stream)
{
    if (stream->filter)
        stream->filter->run(stream->filter, stream);
}

void http_stream_set_filter(http_stream *stream, http_filter *filter)
{
    http_buffer_move(&stream->out, &stream->wire_out);
    http_buffer_move(&stream->in, &stream->wire_in);
    stream->filter = filter;
    run_filter(stream);
}

/* One read for each event, so that a fast peer cannot keep the others waiting. */
bool http_stream_read(http_stream *stream)
{
    if (!stream->readable || stream->ended)
        return false;
    stream->readable = false;
    http_buffer *to = stream->filter ? &stream->wire_in : &stream->in;
    ssize_t count = recv(stream->fd, http_buffer_reserve(to, HTTP_PIECE), HTTP_PIECE, 0);
    if (count < 0 && ch_would_block())
        return false;
    if (count < 0 && !stream->failure)
        stream->failure = "the connection was reset";
    if (count <= 0) {
        stream->ended = true;
        return true;
    }
    to->length += (size_t)count;
    run_filter(stream);
    return true;
}

size_t http_stream_unsent(const http_stream *stream)
{
    return stream->out.length + stream->wire_out.length;
}

static bool send_some(http_stream *stream, http_buffer *from)
{
    if (!from->length || stream->blocked)
        return false;
    ssize_t count = send(stream->fd, from->data, from->length, 0);
    if (count < 0 && !ch_would_block()) {
        stream->finished = true;
        if (!stream->failure)
            stream->failure = "the connection was closed";
        return true;
    }
    http_buffer_consume(from, count < 0 ? 0 : (size_t)count);
    stream->blocked = from->length > 0;
    return count > 0;
}

bool http_stream_flush(http_stream *stream)
{
    if (stream->finished) {
        bool dropped = http_stream_unsent(stream) > 0;
        http_buffer_free(&stream->out);
        http_buffer_free(&stream->wire_out);
        return dropped;
    }
    if (stream->http2)
        return stream->http2->flush(stream);
    if (stream->out.length || stream->finishing)
        run_filter(stream);
    bool changed = send_some(stream, stream->filter ? &stream->wire_out : &stream->out);
    if (!stream->finishing || http_stream_unsent(stream))
        return changed;
    if (stream->aborting)
        (void)setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                         sizeof(struct linger));
    else
        (void)shutdown(stream->fd, SHUT_WR);
    stream->finished = true;
    return true;
}

static void set_waiting(struct event *event, bool waiting)
{
    if (waiting)
        (void)event_add(event, NULL);
    else
        (void)event_del(event);
}

static void free_buffers(http_stream *stream, bool all)
{
    http_buffer *buffers[] = {&stream->in, &stream->out, &stream->wire_in, &stream->wire_out};
    for (size_t i = 0; i < CH_COUNT(buffers); i++)
        if (all || !buffers[i]->length)
            http_buffer_free(buffers[i]);
}

void http_stream_wait(http_stream *stream, bool input)
{
    if (stream->http2) {
        stream->http2->acknowledge(stream);
    } else {
        set_waiting(stream->read_event, input && !stream->ended);
        set_waiting(stream->write_event, stream->blocked && !stream->finished);
    }
    free_buffers(stream, false);
}

http_progress http_receive_head(http_stream *stream, http_reader *reader, const char *answering,
                                http_message *message)
{
    return stream->http2 ? stream->http2->read_head(stream, reader, answering, message)
                         : http_read_head(reader, &stream->in, answering, message);
}

void http_receive_trailers(http_stream *stream, http_reader *reader, http_message *trailers)
{
    if (stream->http2)
        stream->http2->read_trailers(stream, trailers);
    else
        http_read_trailers(reader, trailers);
    if (trailers->header_count)
        http_clean_trailers(trailers);
}

void http_send_head(http_stream *stream, const http_message *message, bool complete)
{
    if (!stream->http2) {
        http_write_message(message, &stream->out);
        return;
    }
    bool has_body = message->held && message->body.length;
    stream->http2->write_head(stream, message, complete && !has_body);
    if (has_body) {
        http_buffer_add(&stream->out, message->body.data, message->body.length);
        stream->http2->write_end(stream, NULL);
    }
}

void http_send_piece(http_stream *stream, const http_message *message, const char *bytes,
                     size_t length)
{
    if (!stream->http2)
        http_write_body(message, bytes, length, &stream->out);
    else if (length)
        http_buffer_add(&stream->out, bytes, length);
    else
        stream->http2->write_end(stream, message->trailers);
}

void http_stream_close(http_stream **stream)
{
    http_stream *closing = CH_TAKE(*stream);
    if (!closing)
        return;
    if (closing->http2) {
        closing->http2->close(closing);
        return;
    }
    event_free(closing->read_event);
    event_free(closing->write_event);
    if (closing->filter)
        closing->filter->free(closing->filter);
    free_buffers(closing, true);
    ch_close(&closing->fd);
    free(closing);
}
