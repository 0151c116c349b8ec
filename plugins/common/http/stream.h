/*
 * A socket with a queue each way. libevent's own bufferevents read 4 KiB at a time and cannot
 * half-close TLS, so only its event loop is used.
 */
#ifndef CH_HTTP_STREAM_H
#define CH_HTTP_STREAM_H

#include "common/http/buffer.h"

#include <event2/event.h>

enum {
    HTTP_PIECE = 64 << 10 /* read at a time; with this much unsent, a stream is full */
};

typedef struct http_stream http_stream;

/* Stands between the plain bytes and the wire, as TLS does. It does no input or output. */
typedef struct http_filter {
    /* Moves what it can from `wire_in` to `in`, and from `out` to `wire_out`. It may set `ended`,
     * or `failure` to text that lasts as long as the filter. Once `finishing` is set and `out` is
     * empty, it writes its last bytes. */
    void (*run)(struct http_filter *filter, http_stream *stream);
    void (*free)(struct http_filter *filter);
} http_filter;

struct http_stream {
    http_buffer in, out;
    http_buffer wire_in, wire_out;
    http_filter *filter;
    bool ended;          /* nothing more will be added to `in` */
    bool finishing;      /* set it to half-close, once all has been sent */
    bool finished;       /* that is done, or the peer takes no more: `out` is now discarded */
    const char *failure; /* why it ended, unless it did so in good order */

    int fd;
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
/* Closes it at once, and leaves NULL. */
void http_stream_close(http_stream **stream);

#endif
