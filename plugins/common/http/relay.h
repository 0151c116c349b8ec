/*
 * An HTTP relay (for HTTP/2, see http2.h). The "owner" is the program that uses it, an "origin" is
 * the server that a request goes to, and an "exchange" is one request with its response.
 *
 * The relay parses each request, lets the owner check and change it, and writes it out again from
 * the parsed form. Bodies are streamed, and neither side is read faster than the other accepts
 * data. The relay refuses ambiguous framing by itself. The program must ignore SIGPIPE.
 *
 * The relay pauses an exchange when it passes it to an http_step. The owner must resume it with
 * exactly one of the calls under "Verdicts", at once or from any later event. Until then the
 * exchange stays valid, even if the client has gone, so nothing needs cancelling. Do not touch the
 * exchange after the verdict.
 */
#ifndef CH_HTTP_RELAY_H
#define CH_HTTP_RELAY_H

#include "common/http/message.h"
#include "common/http/stream.h"

enum {
    HTTP_CONNECTION_LIMIT = 2048, /* idle ones are then closed, or more wait to be accepted */
    HTTP_HEAD_SECONDS = 120,      /* for a client to send the head of its next request */
    HTTP_HELD_LIMIT = 64 << 20,   /* bytes in all the requests' bodies that are held at one time */
};

typedef struct http_relay http_relay;
typedef struct http_exchange http_exchange;

typedef void http_step(http_exchange *exchange);
/* Sees each piece of a body before it is passed on, and then an empty one before the end is. A
 * failure cuts the body short, and is a 403 unless the response has begun. Every byte of a
 * request with a Content-Length has been passed on by the time of the empty piece: to be able to
 * refuse then, set request.framing to HTTP_BY_CHUNKS first. */
typedef int http_inspector(http_exchange *exchange, const char *bytes, size_t length,
                           ch_error *err);

/* Changes a response's body: takes what it can from `in`, and adds to `out`, but stops once that
 * has about HTTP_PIECE bytes. `last`: no more will be added to `in`. Gives 1 if it stopped early
 * and must be called again, else 0. A failure cuts the body short. */
typedef int http_rewriter(http_exchange *exchange, http_buffer *in, bool last, http_buffer *out,
                          ch_error *err);

struct http_exchange {
    void *owner;       /* as given to http_relay_new() */
    void *client_data; /* the owner's, for as long as the client's connection lasts */
    void *data;        /* the owner's, for this exchange; starts as NULL */
    http_message request;
    http_message response; /* its status is 0 until there is one */
    uint64_t sent;         /* bytes of the request's body, and of what followed an upgrade */
    uint64_t received;     /* the same for the response, counted after rewrite_response */
    const char *failure;   /* why the relay itself refused or gave up, or NULL */
    bool over_http2;       /* the request came as an HTTP/2 stream */

    /* Before http_intercept(), if not 0: how long the client may stay silent at first. */
    int silence_seconds;
    /* The owner may set these before http_forward(), and the last three before http_deliver(). */
    /* The origin's TLS filter negotiates the version; with no filter, HTTP/2 is assumed. */
    bool offer_http2;
    bool may_upgrade; /* pass request.upgrade on; after a 101, bytes flow unread both ways */
    http_inspector *inspect_request;
    /* Send what inspect_request leaves in `rewritten` in place of each piece. The owner must also
     * set request.framing to HTTP_BY_CHUNKS. */
    bool rewrite_request;
    ch_strbuf rewritten;
    /* Copy raw bytes both ways after a 200 with no framing, which is how Docker answers attach and
     * exec. */
    bool take_over;
    http_inspector *inspect_response;
    /* In the place of inspect_response, and after an upgrade too. If it may change the length, set
     * response.framing to HTTP_BY_CHUNKS. */
    http_rewriter *rewrite_response;
};

typedef struct http_hooks {
    /* A request's head has arrived. Its body has not been touched. */
    http_step *request;
    /* Optional: the head of its final response has arrived. */
    http_step *response;
    /* Optional: may change the trailers of the request or the response. Without this hook, trailers
     * are dropped. */
    void (*trailers)(http_exchange *exchange, http_message *message);
    /* Optional: the exchange is over, in whichever way. Log it and free `data`. After a malformed
     * request this is the only hook that is called, and the method and target may be NULL. */
    void (*done)(http_exchange *exchange);
    /* Optional: a client's connection has ended. */
    void (*closed)(void *client_data);
    /* Optional: writes the body of a refusal, and gives its content type. The default is text. */
    const char *(*explain)(const char *message, ch_strbuf *body);
    /* Optional: connects to the origin, and then calls http_dialled() or http_refuse(). Without
     * this hook, the origin that http_forward() is given is the path of a Unix socket. */
    http_step *dial;
} http_hooks;

/* Also raises the limit on open files, so call it before ch_confine(). */
http_relay *http_relay_new(struct event_base *base, const http_hooks *hooks, void *owner);
/* Serves a listening socket, or one connection. Both take the descriptor. */
void http_relay_listen(http_relay *relay, int fd);
void http_relay_serve(http_relay *relay, int fd);
/* Serves a connection whose destination is already known, as if it had begun with a CONNECT to
 * `authority` ("host:port"). The client gets no answer to that CONNECT: a refusal closes it. */
void http_relay_serve_to(http_relay *relay, int fd, const char *authority);
/* Gives the "host:port" that an accepted connection leads to, from malloc, or NULL to close it. */
typedef char *http_destination(void *data, int fd);
/* Like http_relay_listen(), but each connection is served as by http_relay_serve_to(). */
void http_relay_listen_to(http_relay *relay, int fd, http_destination *destination, void *data);
/* Ends every exchange, those that wait for a verdict too: give none after this. */
void http_relay_free(http_relay *relay);

/* ---- Verdicts -------------------------------------------------------------------------------- */

/* Answers in the origin's place, at any step. Headers added to `response` beforehand are lost. */
void http_reply(http_exchange *exchange, int status, const char *content_type, const char *body);
/* The same, with a message that goes through the `explain` hook. */
void http_refuse(http_exchange *exchange, int status, const char *format, ...) CH_PRINTF(3, 4);

/* On a request: collects request.body and calls `then`. Past the limit the answer is 413, and it
 * is 503 if other requests leave no room within HTTP_HELD_LIMIT. */
void http_hold_request(http_exchange *exchange, size_t limit, http_step *then);
/* On a request: sends it on. Requests with the same `origin` may share a connection. A CONNECT is
 * not sent: it is answered with 200 once the origin is reached, and bytes then flow unread. */
void http_forward(http_exchange *exchange, const char *origin);
/* On a CONNECT, before http_forward() or http_intercept(): all that follows the 200 goes through
 * this filter, which the relay now owns. This call does not resume the exchange. */
void http_filter_client(http_exchange *exchange, http_filter *filter);
/* On a CONNECT: answers 200, and parses what the client then sends in the tunnel as more
 * requests. */
void http_intercept(http_exchange *exchange);

/* On a dial: takes the connected socket, and its filter if it has one. */
void http_dialled(http_exchange *exchange, int fd, http_filter *filter);

/* On a response: collects response.body and calls `then`. Past the limit the answer is 502. */
void http_hold_response(http_exchange *exchange, size_t limit, http_step *then);
/* On a response: sends it to the client. */
void http_deliver(http_exchange *exchange);

#endif
