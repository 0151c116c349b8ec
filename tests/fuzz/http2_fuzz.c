/*
 * The relay with HTTP/2, between socket pairs. The input's parts, between pairs of 0xff bytes, are
 * sent by the client and the newest origin in turn. The first byte chooses each side's version.
 * What reaches an HTTP/1.1 origin must be well-formed requests that were allowed.
 */
#include "common/http/http2.h"
#include "util/socket.h"
#include "util/text.h"

#include <signal.h>

#define EMPTY_SETTINGS "\0\0\0\4\0\0\0\0\0"

enum {
    CLIENT_SPEAKS_HTTP2 = 1,
    ORIGIN_SPEAKS_HTTP2 = 2,
    ORIGIN_LIMIT = 8,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct rig {
    uint8_t versions;
    int origins[ORIGIN_LIMIT];
    size_t origin_count;
} rig;

static void require(bool fact)
{
    if (!fact)
        abort();
}

static void forward(http_exchange *exchange)
{
    exchange->offer_http2 = ((rig *)exchange->owner)->versions & ORIGIN_SPEAKS_HTTP2;
    http_forward(exchange, "origin");
}

static void on_request(http_exchange *exchange)
{
    const http_message *request = &exchange->request;
    if (ch_equal(request->method, "CONNECT") && !exchange->client_data) {
        exchange->client_data = ch_alloc(1);
        http_intercept(exchange);
    } else if (ch_equal(request->method, "CONNECT") || *request->target != '/' ||
               ch_skip_prefix(request->target, "/no")) {
        http_refuse(exchange, 403, "no");
    } else if (ch_equal(request->method, "PUT")) {
        http_hold_request(exchange, 64, forward);
    } else {
        forward(exchange);
    }
}

static void on_dial(http_exchange *exchange)
{
    rig *at = exchange->owner;
    int ends[2];
    if (at->origin_count == ORIGIN_LIMIT) {
        http_refuse(exchange, 502, "too many");
        return;
    }
    require(ch_socket_pair(SOCK_STREAM, ends, &(ch_error){0}) == 0);
    at->origins[at->origin_count++] = ends[0];
    if (exchange->offer_http2)
        (void)send(ends[0], EMPTY_SETTINGS, sizeof EMPTY_SETTINGS - 1, 0);
    http_dialled(exchange, ends[1], NULL);
}

static void keep_trailers(CH_UNUSED http_exchange *exchange, CH_UNUSED http_message *message)
{
}

static void discard(CH_UNUSED void *data, CH_UNUSED const char *bytes, CH_UNUSED size_t length)
{
}

static void check_http1_origin(int origin)
{
    CH_CLEANUP(http_buffer_free) http_buffer arrived = {0};
    ssize_t count;
    while ((count = recv(origin, http_buffer_reserve(&arrived, 4096), 4096, MSG_DONTWAIT)) > 0)
        arrived.length += (size_t)count;
    http_reader *reader = http_reader_new();
    for (http_progress progress = HTTP_COMPLETE; progress == HTTP_COMPLETE;) {
        CH_CLEANUP(http_message_free) http_message request = {0};
        progress = http_read_head(reader, &arrived, NULL, &request);
        /* HTTP/2 allows methods that our own HTTP/1.1 parser does not know. */
        if (progress == HTTP_MALFORMED && strcasestr(http_reader_fault(reader), "method"))
            break;
        if (progress == HTTP_COMPLETE) {
            require(!ch_skip_prefix(request.target, "/no"));
            progress = http_read_body(reader, &arrived, false, discard, NULL);
        }
        require(progress != HTTP_MALFORMED);
    }
    http_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" EMPTY_SETTINGS;
    static const http_hooks hooks = {
        .request = on_request, .trailers = keep_trailers, .closed = free, .dial = on_dial};
    static struct event_base *base;
    if (!base) {
        (void)signal(SIGPIPE, SIG_IGN);
        base = event_base_new();
    }
    rig state = {.versions = size ? *data : 0};
    int ends[2];
    http_relay *relay = http_relay_new(base, &hooks, &state);
    http_relay_enable_http2(relay);
    require(ch_socket_pair(SOCK_STREAM, ends, &(ch_error){0}) == 0);
    http_relay_serve(relay, ends[1]);
    static const char connect[] = "CONNECT a:1 HTTP/1.1\r\n\r\n";
    (void)send(ends[0], connect, sizeof connect - 1, 0);
    if (state.versions & CLIENT_SPEAKS_HTTP2)
        (void)send(ends[0], preface, sizeof preface - 1, 0);

    for (size_t at = 1, turn = 0; at < size; turn++) {
        const uint8_t *end = memmem(data + at, size - at, "\xff\xff", 2);
        size_t length = end ? (size_t)(end - data) - at : size - at;
        int origin = state.origin_count ? state.origins[state.origin_count - 1] : -1;
        (void)send(turn % 2 ? origin : ends[0], data + at, length, MSG_DONTWAIT);
        (void)event_base_loop(base, EVLOOP_NONBLOCK);
        at += length + 2;
    }
    (void)shutdown(size % 2 && state.origin_count ? state.origins[0] : ends[0], SHUT_WR);
    (void)event_base_loop(base, EVLOOP_NONBLOCK);
    http_relay_free(relay);
    for (size_t i = 0; i < state.origin_count; i++) {
        if (!(state.versions & ORIGIN_SPEAKS_HTTP2))
            check_http1_origin(state.origins[i]);
        close(state.origins[i]);
    }
    close(ends[0]);
    return 0;
}
