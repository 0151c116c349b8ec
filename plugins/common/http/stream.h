/*
 * A socket with a queue each way, or one HTTP/2 stream of a socket that many share. libevent's own
 * bufferevents read 4 KiB at a time and cannot half-close TLS, so only its event loop is used.
 */
#ifndef CH_HTTP_STREAM_H
#define CH_HTTP_STREAM_H

#include "common/http/reader.h"

#include <event2/event.h>

enum {
    HTTP_PIECE = 64 << 10 /* bytes per read; a stream with this many unsent counts as full */
};

typedef struct http_stream http_stream;

/* Converts between the plain bytes and those on the socket, as TLS does. It works only on the
 * stream's queues, and does no input or output. */
typedef struct http_filter {
    /* Moves what it can from `wire_in` to `in`, and from `out` to `wire_out`. It may set `ended`,
     * or `failure` to text that lasts as long as the filter. Once `finishing` is set and `out` is
     * empty, it writes its last bytes. */
    void (*run)(struct http_filter *filter, http_stream *stream);
    void (*free)(struct http_filter *filter);
} http_filter;

/* The operations of a stream that is an HTTP/2 stream and not a socket. The queues of such a stream
 * hold only the body. */
typedef struct http_stream_ops {
    /* As http_read_head(). */
    http_progress (*read_head)(http_stream *stream, http_reader *reader, const char *answering,
                               http_message *message);
    void (*read_trailers)(http_stream *stream, http_message *trailers);
    /* `end`: no body follows. */
    void (*write_head)(http_stream *stream, const http_message *message, bool end);
    /* The body ends with what is in `out`. `trailers` may be NULL. */
    void (*write_end)(http_stream *stream, const http_message *trailers);
    bool (*flush)(http_stream *stream);
    /* Opens the flow-control window by as many bytes as have been taken from `in`. */
    void (*acknowledge)(http_stream *stream);
    /* Frees it. A message that was ended is still sent; any other is broken off. */
    void (*close)(http_stream *stream);
} http_stream_ops;

typedef enum http_version {
    HTTP_VERSION_ANY, /* not negotiated yet */
    HTTP_VERSION_1,
    HTTP_VERSION_2,
} http_version;

/* How the peer ended an HTTP/2 stream early. */
typedef enum http_reset {
    HTTP_NOT_RESET,
    HTTP_RESET_FAILED,
    HTTP_RESET_UNPROCESSED, /* it did not act on the request, which may be sent again */
    HTTP_RESET_NEEDS_HTTP1, /* the same, but only over HTTP/1.1 */
} http_reset;

struct http_stream {
    http_buffer in, out;           /* the plain bytes */
    http_buffer wire_in, wire_out; /* the bytes on the socket, used only with a filter */
    http_filter *filter;
    bool ended;           /* nothing more will be added to `in` */
    bool finishing;       /* set it to half-close, once all has been sent */
    bool finished;        /* the half-close is done, or sending failed: `out` is now discarded */
    const char *failure;  /* why it ended, unless it did so in good order */
    bool aborting;        /* set it with `finishing`, to end with a reset that the peer notices */
    http_version version; /* set by a filter that negotiates it */

    const http_stream_ops *http2; /* NULL for a socket */
    bool complete; /* HTTP/2: the peer has sent its whole message; this leaves `ended` false */
    http_reset reset;

    int fd;
    /* `readable`: libevent has reported input. `blocked`: the socket took only a part of a
     * write. */
    bool readable, blocked;
    struct event *read_event, *write_event;
    void (*wake)(void *data);
    void *data;
};

/* Takes the descriptor. `wake` is called when what http_stream_wait() asked for can be done. */
http_stream *http_stream_new(struct event_base *base, int fd, void (*wake)(void *), void *data);
/* What is in `out` is still sent as it is, and what is in `in` goes through the filter. */
void http_stream_set_filter(http_stream *stream, http_filter *filter);
/* Neither blocks. They say whether anything changed. */
bool http_stream_read(http_stream *stream);
bool http_stream_flush(http_stream *stream);
size_t http_stream_unsent(const http_stream *stream);
/* Waits for room for what is unsent, and for input if asked. Frees the queues that are empty. */
void http_stream_wait(http_stream *stream, bool input);
/* These four carry a message in the stream's version of HTTP. `complete`: no more of it follows. An
 * empty piece ends the body. */
http_progress http_receive_head(http_stream *stream, http_reader *reader, const char *answering,
                                http_message *message);
void http_receive_trailers(http_stream *stream, http_reader *reader, http_message *trailers);
void http_send_head(http_stream *stream, const http_message *message, bool complete);
void http_send_piece(http_stream *stream, const http_message *message, const char *bytes,
                     size_t length);
/* Closes it at once, and leaves NULL. */
void http_stream_close(http_stream **stream);

#endif
