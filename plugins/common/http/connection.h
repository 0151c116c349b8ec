/* What the relay's own files share. */
#ifndef CH_HTTP_CONNECTION_H
#define CH_HTTP_CONNECTION_H

#include "common/http/reader.h"
#include "common/http/relay.h"

#include <sys/queue.h>

typedef enum http_phase {
    PHASE_AWAIT_REQUEST,
    PHASE_WITH_OWNER,
    PHASE_HOLD_REQUEST,
    PHASE_AWAIT_RESPONSE,
    PHASE_HOLD_RESPONSE,
    PHASE_RELAY_RESPONSE,
    PHASE_SPLICE,
    PHASE_ANSWERED, /* the whole response is queued */
    PHASE_CLOSING,  /* sends what is queued, and reads until the client closes too */
    PHASE_GONE,
} http_phase;

/* A client's connection, with the one exchange that it has at a time. */
typedef struct http_connection {
    http_exchange exchange; /* first, so that a verdict finds its connection */
    LIST_ENTRY(http_connection) link;
    http_relay *relay;
    http_phase phase;
    http_stream *client, *upstream;
    char *origin; /* where `upstream` leads */
    http_reader *requests, *responses;
    struct event *resume, *timer;
    bool running;

    /* The rest concerns the current exchange. */
    bool open;      /* the `done` hook is due */
    bool uploading; /* the request's body is on its way to the origin */
    bool reused;    /* the origin may have closed this connection before it saw the request */
    bool answering; /* the client has been sent a part of the response */
    bool last;
    bool implied; /* a CONNECT that the client did not send, and expects no answer to */
    bool refused; /* an inspector or a limit has failed the body, and `cause` says why */
    char *cause;
    http_filter *client_filter;
    size_t hold_limit;
    http_step *after_hold;
} http_connection;

enum {
    HTTP_POOL_SIZE = 16
};

/* A connection to an origin whose client has gone. */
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

struct http_relay {
    struct event_base *base;
    http_hooks hooks;
    void *owner;
    LIST_HEAD(, http_connection) connections;
    size_t count, limit;
    SLIST_HEAD(, http_listener) listeners;
    struct event *retry;
    http_spare pool[HTTP_POOL_SIZE];
};

/* connection.c */
http_connection *http_connection_new(http_relay *relay, int fd);
void http_connection_run(void *connection);
/* Moves to the phase, and has the connection go on from there. */
void http_connection_enter(http_connection *connection, http_phase phase);
void http_connection_free(http_connection *connection);
void http_end_exchange(http_connection *connection);

/* phases.c: takes one step, and says whether anything changed. */
bool http_advance(http_connection *connection);

/* verdicts.c */
void http_dial(http_connection *connection);
/* Refuses for a reason of the relay's own, or breaks off if the response has begun. */
void http_give_up(http_connection *connection, int status, const char *format, ...) CH_PRINTF(3, 4);

/* pool.c */
bool http_is_idle(const http_stream *upstream);
/* Takes the connection's upstream, and keeps it for another client if it is idle. */
void http_pool_put(http_connection *connection);
/* Gives the connection an upstream to its `origin`, if one is kept. */
void http_pool_take(http_connection *connection);
void http_pool_free(http_relay *relay);

/* relay.c */
void http_relay_forget(http_relay *relay, http_connection *connection);

#endif
