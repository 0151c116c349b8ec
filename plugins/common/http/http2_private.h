/*
 * What the HTTP/2 files share. A session and the exchanges on its streams never run each other's
 * main function directly. Each changes the stream, and activates the other's libevent event.
 */
#ifndef CH_HTTP_HTTP2_PRIVATE_H
#define CH_HTTP_HTTP2_PRIVATE_H

#include "common/http/connection.h"
#include "common/http/http2.h"

#include <nghttp2/nghttp2.h>

typedef struct http2_stream {
    http_stream stream; /* must be first, for casts; `wake` is NULL while no exchange uses it */
    LIST_ENTRY(http2_stream) link;
    struct http2_session *session;
    int32_t id;  /* 0 until a request is sent on it */
    bool closed; /* nghttp2 has forgotten it */

    /* What the peer sends. */
    http_message head, trailers;
    size_t field_bytes; /* of the head or trailers that are arriving */
    const char *fault;  /* what is wrong with the head */
    bool has_head, ended_with_head;
    size_t unacknowledged; /* bytes put in `in` that still count against the peer's window */
    size_t window;         /* the flow-control window: the limit on `unacknowledged` */
    size_t kept_up;        /* bytes passed on since `in` last had a backlog; see acknowledge() */

    /* What we send. */
    bool ending;   /* the body ends with what is in `out` */
    bool deferred; /* nghttp2 found `out` empty, and must be told when there is more */
    http_message trailers_out;
} http2_stream;

/* One connection, from a client or to an origin. It is freed after its last stream. */
typedef struct http2_session {
    LIST_ENTRY(http2_session) link;
    http_relay *relay;
    nghttp2_session *nghttp2; /* these two are NULL once the connection has ended */
    http_stream *socket;
    char *failure; /* why it has ended, or is about to */
    struct event *resume, *idle_timer;
    LIST_HEAD(, http2_stream) streams;
    size_t stream_count;
    int64_t idle_since, last_heard;
    bool full;         /* nghttp2 has more to send than the socket's queue took */
    int continuations; /* CONTINUATION frames received in a row */

    /* To an origin. */
    char *origin;       /* NULL from a client */
    bool takes_no_more; /* the origin has sent GOAWAY */

    /* From a client. */
    void *client_data;
    http_siblings siblings;
    int64_t resets_paid_until; /* each reset moves this time on; see count_reset() */
} http2_session;

typedef struct http2_sessions {
    LIST_HEAD(, http2_session) clients, origins;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    size_t client_streams;
    size_t extra_window; /* what all streams' windows have grown by */
} http2_sessions;

/* http2_session.c */
void http2_wake_session(http2_session *session);
/* Sends now what nghttp2 has ready. */
void http2_send(http2_session *session);
/* Makes the session close its connection when it next runs. Only the first cause is kept. */
void http2_fail(http2_session *session, const char *cause);

/* http2_frames.c */
nghttp2_session_callbacks *http2_callbacks(void);
nghttp2_data_provider http2_body_of(http2_stream *stream);

/* http2_stream.c */
http2_stream *http2_stream_new(http2_session *session, int32_t id);
void http2_wake_stream(http2_stream *stream);
/* Nothing more is sent or received on it. It is freed now, unless an exchange still uses it. */
void http2_stream_closed(http2_stream *stream, const char *cause);

/* http2_heads.c */
/* Adds a field that has arrived to the stream's head or trailers. */
void http2_add_field(http2_stream *stream, const char *name, const char *value);
/* These two give nghttp2's status. */
int http2_submit_head(http2_stream *stream, const http_message *message, bool end);
int http2_submit_trailers(http2_stream *stream);

#endif
