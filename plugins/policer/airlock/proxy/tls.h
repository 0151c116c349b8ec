/* TLS towards the sandbox and towards origins, as filters on the relay's streams. */
#ifndef AIRLOCK_TLS_H
#define AIRLOCK_TLS_H

#include "authority.h"
#include "common/http/stream.h"

#include <openssl/ssl.h>

/* All but the authority are made at first use, so that they do not slow the start. */
typedef struct tls_contexts {
    run_authority ca;
    SSL_CTX *server, *client;
    BIO_METHOD *queues;
} tls_contexts;

/* What a client turned out to speak after its CONNECT. */
typedef struct client_start {
    const char *host;    /* that it asked for */
    bool spoke;          /* it has sent at least one byte */
    bool secure;         /* it began a TLS handshake */
    bool other_protocol; /* neither TLS nor HTTP, so an intercepted connection was ended */
    bool other_name;     /* its handshake named another host */
} client_start;

/* Answers as `start->host`, if the client starts a handshake. Plain HTTP passes unchanged. */
http_filter *tls_intercept(tls_contexts *tls, client_start *start);
/* Changes nothing, but ends the stream if its handshake names another host. */
http_filter *tls_watch(tls_contexts *tls, client_start *start);
/* Sends nothing until the server has shown a valid certificate for the host. */
http_filter *tls_connect(tls_contexts *tls, const char *host, bool offer_http2);
void tls_contexts_free(tls_contexts *tls);

#endif
