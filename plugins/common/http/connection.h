/* The relay's private types and functions. relay.h explains the terms: owner, origin, exchange and
 * verdict. */
#ifndef CH_HTTP_CONNECTION_H
#define CH_HTTP_CONNECTION_H

#include "common/http/reader.h"
#include "common/http/relay.h"

#include <sys/queue.h>

typedef enum http_phase {
    PHASE_AWAIT_REQUEST,
    PHASE_WITH_OWNER,   /* waits for the owner's verdict */
    PHASE_HOLD_REQUEST, /* collects the request's whole body in memory */
    PHASE_AWAIT_DIAL,   /* another stream of this client is connecting to the origin */
    PHASE_NEGOTIATE,    /* until the origin's version of HTTP is known */
    PHASE_AWAIT_RESPONSE,
    PHASE_HOLD_RESPONSE,
    PHASE_RELAY_RESPONSE,
    PHASE_SPLICE,   /* copies raw bytes both ways, after a CONNECT or an upgrade */
    PHASE_ANSWERED, /* the whole response is queued */
    PHASE_CLOSING,  /* sends what is queued, and reads until the client closes too */
    PHASE_GONE,     /* the connection is about to be freed */
} http_phase;

/* What the streams of a client's HTTP/2 connection share. One connects to the origin while the rest
 * wait, in the hope that they can all use that connection. */
typedef struct http_siblings {
    struct http_connection *dialler; /* the stream that is connecting now, or NULL */
    bool dial_separately;            /* the last dial gave no HTTP/2 connection */
} http_siblings;

/* A client's connection, with the one exchange that it has at a time; or one HTTP/2 stream. */
typedef struct http_connection {
    http_exchange exchange; /* must be first: a pointer to it is cast to the connection */
    LIST_ENTRY(http_connection) link;
    http_relay *relay;
    http_phase phase;
    http_stream *client, *upstream;
    char *origin; /* where `upstream` leads */
    http_reader *requests, *responses;
    /* `resume` runs the connection again from the event loop. `timer` closes it on a timeout. */
    struct event *resume, *timer;
    bool running;            /* http_connection_run() is on the stack */
    http_siblings *siblings; /* NULL unless it is an HTTP/2 stream */
    bool may_start_http2;    /* it has been intercepted, and has sent no request since */
    int silence_seconds;     /* see http_exchange */
    int64_t idle_since;      /* when it began to wait for a request */

    /* The fields from here on concern the current exchange. http_end_exchange() zeroes them. */
    bool in_exchange; /* an exchange has begun, so the `done` hook must be called */
    bool uploading;   /* the request's body is on its way to the origin */
    bool reused;      /* the origin may have closed this connection before it saw the request */
    bool answering;   /* the client has been sent a part of the response */
    bool close_after; /* close the client's connection after this exchange */
    bool implicit_connect; /* the relay made up this CONNECT, so it sends no answer */
    bool refused;          /* an inspector or a limit has failed the body, and `cause` says why */
    char *cause;
    http_filter *client_filter;
    size_t hold_limit;
    size_t held_bytes; /* this request's part of the relay's held_bytes */
    http_step *after_hold;
    http_buffer replay; /* the start of the request's body, in case an HTTP/2 origin refuses it */
    int retries;
    http_buffer to_rewrite; /* the input of rewrite_response */
    bool rewriter_has_more; /* it stopped early, and must be called again */
} http_connection;

enum {
    HTTP_POOL_SIZE = 64,
    /* An idle connection is reused for only this long, since routers drop one without telling
     * either end. */
    HTTP_FRESH_MS = 30000,
};

/* An idle connection to an origin, kept in the pool after its client has gone. */
typedef struct http_spare {
    http_stream *stream;
    char *origin;
    int64_t since;
} http_spare;

typedef struct http_listener {
    SLIST_ENTRY(http_listener) link;
    http_relay *relay;
    struct event *event;
    http_destination *destination; /* or NULL */
    void *data;
} http_listener;

/* The relay reaches HTTP/2 through these, so that a program without it needs no nghttp2. */
typedef struct http2_calls {
    /* Takes over the connection's client, and its client_data. */
    void (*serve)(http_connection *connection);
    /* Starts an HTTP/2 session, which other requests may join, on the connection's new upstream
     * socket. `upstream` becomes one stream of that session. */
    void (*share)(http_connection *connection);
    /* Gives the connection a stream to its origin, if a shared connection has room. */
    void (*join)(http_connection *connection);
    /* Closes one client that has been idle since before that time, if there is one. */
    bool (*close_idle)(http_relay *relay, int64_t before);
    void (*free)(http_relay *relay);
} http2_calls;

struct http_relay {
    struct event_base *base;
    http_hooks hooks;
    void *owner;
    LIST_HEAD(, http_connection) connections;
    size_t count, limit; /* of clients' sockets */
    size_t held_bytes;   /* set aside for the requests' bodies that are held */
    SLIST_HEAD(, http_listener) listeners;
    struct event *retry; /* resumes accepting after a pause */
    http_spare pool[HTTP_POOL_SIZE];
    const http2_calls *http2; /* or NULL */
    struct http2_sessions *sessions;
};

/* connection.c */
/* Takes the client's stream, and sets its `wake`. */
http_connection *http_connection_new(http_relay *relay, http_stream *client);
void http_connection_run(void *connection);
/* Moves to the phase, and has the connection go on from there. */
void http_connection_enter(http_connection *connection, http_phase phase);
void http_connection_free(http_connection *connection);
void http_end_exchange(http_connection *connection);
void http_set_held_bytes(http_connection *connection, size_t bytes);

/* phases.c: takes one step, and says whether anything changed. */
bool http_advance(http_connection *connection);

/* bodies.c: these pass on the part of a body that has arrived, or with `hold` collect it in the
 * message. If they return HTTP_MALFORMED, they have already called http_give_up(). */
http_progress http_pass_request(http_connection *connection, bool hold);
http_progress http_pass_response(http_connection *connection, bool hold);
/* After an upgrade: passes what the origin has sent through rewrite_response. If that fails, it
 * calls http_give_up(). */
void http_pass_upgraded(http_connection *connection);

/* upstream.c */
/* Finds or makes a connection to `origin`, and sends the request. */
void http_find_upstream(http_connection *connection);
/* The origin's version of HTTP is known: sends the request. */
void http_use_new_upstream(http_connection *connection);
/* The upstream ended before a response: sends the request again if that is safe, or gives up. */
void http_lose_upstream(http_connection *connection);
/* Wakes the client's other HTTP/2 streams, if they were waiting for this one to connect. `shared`
 * says that the result is an HTTP/2 connection, which they can all use. */
void http_release_siblings(http_connection *connection, bool shared);

/* verdicts.c */
void http_send_request(http_connection *connection);
/* Ends the exchange because the relay itself cannot go on. The client gets this error, or a closed
 * connection if its response has already begun. */
void http_give_up(http_connection *connection, int status, const char *format, ...) CH_PRINTF(3, 4);

/* pool.c */
bool http_is_idle(const http_stream *upstream);
/* Takes the connection's upstream, and keeps it for another client if it is idle. */
void http_pool_put(http_connection *connection);
/* Gives the connection an upstream to its `origin`, if one is kept. */
void http_pool_take(http_connection *connection);
void http_pool_free(http_relay *relay);

/* relay.c */
void http_relay_client_closed(http_relay *relay, void *client_data);

#endif
