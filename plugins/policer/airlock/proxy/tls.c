#include "tls.h"

#include "../rules/address.h"
#include "../rules/url.h"
#include "util/text.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

enum {
    HANDSHAKE_RECORD = 0x16, /* the first byte of a TLS handshake */
    RECORD_SIZE = 16 << 10,
    HELLO_LIMIT = 64 << 10,
};

typedef struct tls_filter {
    http_filter filter;
    tls_contexts *contexts;
    client_start *start; /* NULL towards an origin */
    SSL *ssl;
    http_buffer *from, *to; /* the wire, as OpenSSL sees it */
    bool watching;          /* a tunnel: only the name in the ClientHello is checked */
    bool greeted;           /* the ClientHello has been parsed */
    bool closed;            /* close_notify has been sent */
    /* While watching: the client's bytes, and OpenSSL's unsent replies. */
    http_buffer hello, discarded;
    char *failure;
} tls_filter;

/* ---- OpenSSL reads and writes the stream's queues, so a write never has to wait. ------------- */

static int read_queue(BIO *bio, char *bytes, size_t room, size_t *count)
{
    http_buffer *from = ((tls_filter *)BIO_get_data(bio))->from;
    BIO_clear_retry_flags(bio);
    *count = from->length < room ? from->length : room;
    if (!*count) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, from->data, *count);
    http_buffer_consume(from, *count);
    return 1;
}

static int write_queue(BIO *bio, const char *bytes, size_t length, size_t *count)
{
    http_buffer_add(((tls_filter *)BIO_get_data(bio))->to, bytes, length);
    *count = length;
    return 1;
}

static long control_queue(CH_UNUSED BIO *bio, int command, CH_UNUSED long number,
                          CH_UNUSED void *pointer)
{
    return command == BIO_CTRL_FLUSH;
}

static bool open_session(tls_filter *tls, SSL_CTX *context)
{
    BIO_METHOD **queues = &tls->contexts->queues;
    if (!*queues && (*queues = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "queues"))) {
        BIO_meth_set_read_ex(*queues, read_queue);
        BIO_meth_set_write_ex(*queues, write_queue);
        BIO_meth_set_ctrl(*queues, control_queue);
    }
    BIO *bio = *queues && (tls->ssl = SSL_new(context)) ? BIO_new(*queues) : NULL;
    if (!bio)
        return false;
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_app_data(tls->ssl, tls);
    return true;
}

/* ---- Contexts -------------------------------------------------------------------------------- */

/* ALPN lists, where each name follows its length. */
#define ALPN_HTTP1 "\x08http/1.1"
#define ALPN_BOTH "\x02h2" ALPN_HTTP1

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        abort();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* The cheapest cipher first, as browsers have it. */
    SSL_CTX_set_ciphersuites(
        context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    return context;
}

/* Checks the server name (SNI). The extension is a list with one name, after five bytes of lengths
 * and type. */
static bool names_another_host(SSL *ssl, const char *host)
{
    const unsigned char *extension;
    size_t length;
    if (!SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &extension, &length))
        return false;
    if (length <= 5 || memchr(extension + 5, 0, length - 5))
        return true;
    CH_AUTO char *given = ch_copy_n((const char *)extension + 5, length - 5);
    CH_AUTO char *name = host_normalise(given);
    return !ch_equal(name, host);
}

static int on_hello(SSL *ssl, CH_UNUSED int *alert, CH_UNUSED void *data)
{
    tls_filter *tls = SSL_get_app_data(ssl);
    tls->greeted = true;
    tls->start->other_name |= names_another_host(ssl, tls->start->host);
    return tls->watching ? SSL_CLIENT_HELLO_RETRY : SSL_CLIENT_HELLO_SUCCESS;
}

static int choose_protocol(CH_UNUSED SSL *ssl, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned int size, CH_UNUSED void *data)
{
    int found =
        SSL_select_next_proto((unsigned char **)chosen, length, (const unsigned char *)ALPN_BOTH,
                              strlen(ALPN_BOTH), offered, size);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *server_context(tls_contexts *tls)
{
    if (!tls->server) {
        tls->server = new_context(TLS_server_method());
        SSL_CTX_set_client_hello_cb(tls->server, on_hello, NULL);
        SSL_CTX_set_alpn_select_cb(tls->server, choose_protocol, NULL);
        SSL_CTX_set_num_tickets(tls->server, 0);
        /* Our order of ciphers, unless the client lacks AES hardware and puts ChaCha20 first. */
        SSL_CTX_set_options(tls->server,
                            SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    }
    return tls->server;
}

static SSL_CTX *client_context(tls_contexts *tls)
{
    if (!tls->client) {
        tls->client = new_context(TLS_client_method());
        SSL_CTX_set_verify(tls->client, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set_default_verify_dir(tls->client);
        CH_EACH_STRING (path, authority_host_bundles())
            SSL_CTX_load_verify_file(tls->client, path);
    }
    return tls->client;
}

void tls_contexts_free(tls_contexts *tls)
{
    SSL_CTX_free(tls->server);
    SSL_CTX_free(tls->client);
    BIO_meth_free(tls->queues);
    authority_free(&tls->ca);
}

/* ---- Filters --------------------------------------------------------------------------------- */

static void run_failed(http_filter *filter, http_stream *stream)
{
    http_buffer_free(&stream->wire_in);
    http_buffer_free(&stream->out);
    stream->failure = ((tls_filter *)filter)->failure;
    stream->ended = true;
}

static void fail(tls_filter *tls, http_stream *stream)
{
    long verified = tls->ssl ? SSL_get_verify_result(tls->ssl) : X509_V_OK;
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    tls->failure =
        verified == X509_V_OK
            ? ch_format("TLS failed: %s", reason ? reason : "the handshake was refused")
            : ch_format("its certificate is not trusted: %s (a company's CA goes in SSL_CERT_FILE "
                        "on the host)",
                        X509_verify_cert_error_string(verified));
    tls->filter.run = run_failed;
    run_failed(&tls->filter, stream);
}

static void run_plain(CH_UNUSED http_filter *filter, http_stream *stream)
{
    http_buffer_move(&stream->wire_in, &stream->in);
    http_buffer_move(&stream->out, &stream->wire_out);
}

/* These two give OpenSSL's code for why they stopped. */

static int read_records(tls_filter *tls, http_stream *stream)
{
    size_t count = 1;
    while (stream->wire_in.length || SSL_pending(tls->ssl) || !SSL_is_init_finished(tls->ssl)) {
        size_t room = stream->wire_in.length + RECORD_SIZE;
        if (!SSL_read_ex(tls->ssl, http_buffer_reserve(&stream->in, room), room, &count))
            return SSL_get_error(tls->ssl, 0);
        stream->in.length += count;
    }
    return SSL_ERROR_NONE;
}

static int write_records(tls_filter *tls, http_stream *stream)
{
    size_t count, length = stream->out.length;
    if (!length || !SSL_is_init_finished(tls->ssl))
        return SSL_ERROR_NONE;
    (void)http_buffer_reserve(&stream->wire_out, length + length / 256);
    if (!SSL_write_ex(tls->ssl, stream->out.data, length, &count))
        return SSL_get_error(tls->ssl, 0);
    http_buffer_consume(&stream->out, count);
    return SSL_ERROR_NONE;
}

static http_version agreed_version(const SSL *ssl)
{
    const unsigned char *name;
    unsigned int length;
    SSL_get0_alpn_selected(ssl, &name, &length);
    return length == 2 && memcmp(name, "h2", 2) == 0 ? HTTP_VERSION_2 : HTTP_VERSION_1;
}

static void run_session(http_filter *filter, http_stream *stream)
{
    tls_filter *tls = (tls_filter *)filter;
    tls->from = &stream->wire_in;
    tls->to = &stream->wire_out;
    ERR_clear_error();
    int reading = stream->ended ? SSL_ERROR_NONE : read_records(tls, stream);
    stream->ended |= reading == SSL_ERROR_ZERO_RETURN;
    if (stream->version == HTTP_VERSION_ANY && SSL_is_init_finished(tls->ssl))
        stream->version = agreed_version(tls->ssl);
    if (reading == SSL_ERROR_SSL || reading == SSL_ERROR_SYSCALL ||
        write_records(tls, stream) == SSL_ERROR_SSL) {
        fail(tls, stream);
    } else if (stream->finishing && !stream->aborting && !stream->out.length && !tls->closed) {
        tls->closed = true;
        (void)SSL_shutdown(tls->ssl);
    }
}

/* For a tunnel: holds the ClientHello back until OpenSSL has parsed the server name in it. If the
 * name is right, the bytes are passed on unchanged. */
static void run_watching(http_filter *filter, http_stream *stream)
{
    tls_filter *tls = (tls_filter *)filter;
    http_buffer_move(&stream->out, &stream->wire_out);
    http_buffer_add(&tls->hello, stream->wire_in.data, stream->wire_in.length);
    tls->from = &stream->wire_in;
    tls->to = &tls->discarded;
    ERR_clear_error();
    int code = SSL_get_error(tls->ssl, SSL_do_handshake(tls->ssl));
    http_buffer_free(&stream->wire_in);
    if (tls->greeted && !tls->start->other_name) {
        http_buffer_move(&tls->hello, &stream->in);
        SSL_free(CH_TAKE(tls->ssl));
        filter->run = run_plain;
    } else if (code != SSL_ERROR_WANT_READ || tls->hello.length > HELLO_LIMIT) {
        fail(tls, stream);
    }
}

static bool use_host_certificate(tls_filter *tls)
{
    run_authority *ca = &tls->contexts->ca;
    X509 *certificate = authority_issue(ca, tls->start->host);
    return certificate && SSL_use_cert_and_key(tls->ssl, certificate, ca->host_key, NULL, 1);
}

/* A request starts with a method in capitals and a space, perhaps after an empty line. */
static bool may_be_http(const http_buffer *bytes)
{
    size_t at = 0;
    while (at < bytes->length &&
           ((bytes->data[at] >= 'A' && bytes->data[at] <= 'Z') || bytes->data[at] == '-'))
        at++;
    return at == bytes->length || bytes->data[at] == (at ? ' ' : '\r');
}

static void run_undecided(http_filter *filter, http_stream *stream)
{
    tls_filter *tls = (tls_filter *)filter;
    if (!stream->wire_in.length) {
        http_buffer_move(&stream->out, &stream->wire_out);
        return;
    }
    tls->start->secure = *stream->wire_in.data == HANDSHAKE_RECORD;
    tls->start->spoke = true;
    if (!tls->start->secure && !tls->watching && !may_be_http(&stream->wire_in)) {
        tls->start->other_protocol = true;
        tls->failure = ch_copy("the client speaks neither TLS nor HTTP");
        filter->run = run_failed;
    } else if (!tls->start->secure) {
        filter->run = run_plain;
    } else if (open_session(tls, server_context(tls->contexts)) &&
               (tls->watching || use_host_certificate(tls))) {
        SSL_set_accept_state(tls->ssl);
        filter->run = tls->watching ? run_watching : run_session;
    } else {
        fail(tls, stream);
    }
    filter->run(filter, stream);
}

static void free_filter(http_filter *filter)
{
    tls_filter *tls = (tls_filter *)filter;
    SSL_free(tls->ssl);
    http_buffer_free(&tls->hello);
    http_buffer_free(&tls->discarded);
    free(tls->failure);
    free(tls);
}

static tls_filter *new_filter(tls_contexts *contexts, client_start *start, bool watching)
{
    tls_filter *tls = ch_alloc(sizeof *tls);
    *tls = (tls_filter){{run_undecided, free_filter}, contexts, start, .watching = watching};
    return tls;
}

http_filter *tls_intercept(tls_contexts *tls, client_start *start)
{
    return &new_filter(tls, start, false)->filter;
}

http_filter *tls_watch(tls_contexts *tls, client_start *start)
{
    return &new_filter(tls, start, true)->filter;
}

static bool expect_host(SSL *ssl, const char *host)
{
    ip_address address;
    if (address_parse(host, &address))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host);
    CH_AUTO char *name = ch_copy(host);
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set_tlsext_host_name(ssl, name) && SSL_set1_host(ssl, host);
}

http_filter *tls_connect(tls_contexts *tls, const char *host, bool offer_http2)
{
    const char *offer = offer_http2 ? ALPN_BOTH : ALPN_HTTP1;
    tls_filter *made = new_filter(tls, NULL, false);
    if (open_session(made, client_context(tls)) && expect_host(made->ssl, host) &&
        SSL_set_alpn_protos(made->ssl, (const unsigned char *)offer, (unsigned)strlen(offer)) ==
            0) {
        SSL_set_connect_state(made->ssl);
        made->filter.run = run_session;
    } else {
        made->failure = ch_copy("OpenSSL cannot start a session");
        made->filter.run = run_failed;
    }
    return &made->filter;
}
