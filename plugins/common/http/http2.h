/*
 * HTTP/2 for the relay, with nghttp2. Each stream is an exchange of its own, and either side of an
 * exchange may speak either version.
 *
 * A client may start HTTP/2 after http_intercept(). Its streams share that connection's
 * client_data, which they must not change. An origin is offered HTTP/2 if the exchange has
 * `offer_http2`, and the connection is then shared by all requests to that origin.
 */
#ifndef CH_HTTP_HTTP2_H
#define CH_HTTP_HTTP2_H

#include "common/http/relay.h"

enum {
    HTTP2_STREAMS_PER_CLIENT = 128,
    HTTP2_HEADER_TABLE = 4096,     /* bytes, in each direction */
    HTTP2_CONTINUATION_LIMIT = 16, /* frames after one HEADERS frame */
    HTTP2_RESET_BURST = 1000,      /* how many streams a client may reset in one burst */
    HTTP2_RESETS_PER_SECOND = 100, /* how many it may reset each second after that */
};

/* All clients together may have twice as many streams as the relay may have connections. */
void http_relay_enable_http2(http_relay *relay);

#endif
