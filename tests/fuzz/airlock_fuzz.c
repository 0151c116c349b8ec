/*
 * The proxy's whole handling of requests, between socket pairs. The input's parts, between bytes
 * of 0xff, are sent by the client and the origin in turn. Whatever reaches an origin must be a
 * request that the rules allow, with the secret only where it belongs.
 */
#include "common/http/reader.h"
#include "policer/airlock/proxy/proxy.h"
#include "util/socket.h"
#include "util/text.h"

#include <signal.h>

#define SECRET "the\xffvalue" /* no input can spell it */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char setup[] =
    "{\"allowed_rules\": [{\"host\": \"a.test\", \"paths\": [\"/ok/*\"], \"allow_insecure\": true},"
    "  {\"host\": \"*.b.test\", \"paths\": [\"/*\"], \"methods\": [\"GET\"]},"
    "  {\"host\": \"t.test\", \"tunnel\": true}],"
    " \"denied_rules\": [{\"host\": \"a.test\", \"paths\": [\"/ok/*/keys\"]}],"
    " \"secrets\": [{\"placeholder\": \"fake\", \"value\": \"\", \"header\": \"Authorization\","
    "  \"hosts\": [\"x.b.test\"]}]}";

static proxy state = {.channel = -1, .log = -1};
static int origin = -1;
static url dialled;
static http_buffer arrived;
static bool unread; /* a tunnel, or perhaps a WebSocket */

static void require(bool fact)
{
    if (!fact)
        abort();
}

static void take_arrivals(void)
{
    ssize_t count;
    while ((count = recv(origin, http_buffer_reserve(&arrived, 4096), 4096, MSG_DONTWAIT)) > 0)
        arrived.length += (size_t)count;
}

static void check_request(const http_message *request)
{
    AUTO_URL url target = {.secure = dialled.secure};
    require(!url_parse_authority(http_header_value(request, "Host"), false, &target));
    require(ch_equal(target.host, dialled.host) && target.port == dialled.port);
    require(!url_parse_resource(request->target, &target));
    require(rules_judge(&state.rules, request->method, &target).allowed);
    for (size_t i = 0; i < request->header_count; i++)
        if (strstr(request->headers[i].value, SECRET))
            require(ch_equal(request->headers[i].name, "Authorization") && target.secure &&
                    ch_equal(target.host, "x.b.test"));
}

static void discard(CH_UNUSED void *data, CH_UNUSED const char *bytes, CH_UNUSED size_t length)
{
}

static void check_and_close_origin(void)
{
    take_arrivals();
    http_reader *reader = http_reader_new();
    for (http_progress progress = HTTP_COMPLETE; progress == HTTP_COMPLETE && !unread;) {
        CH_CLEANUP(http_message_free) http_message request = {0};
        progress = http_read_head(reader, &arrived, NULL, &request);
        if (progress == HTTP_COMPLETE) {
            check_request(&request);
            progress = http_read_body(reader, &arrived, false, discard, NULL);
        }
        require(progress != HTTP_MALFORMED);
        unread = request.upgrade != NULL;
    }
    http_reader_free(reader);
    http_buffer_free(&arrived);
    url_free(&dialled);
    ch_close(&origin);
}

/* In the place of dial.c. */
void proxy_dial(http_exchange *exchange)
{
    const url *target = &((const request_check *)exchange->data)->target;
    ch_error err;
    int ends[2];
    check_and_close_origin();
    require(ch_socket_pair(SOCK_STREAM, ends, &err) == 0);
    origin = ends[0];
    dialled = (url){target->secure, ch_copy(target->host), target->port};
    unread = ch_equal(exchange->request.method, "CONNECT");
    require(!unread || ch_equal(target->host, "t.test"));
    http_dialled(exchange, ends[1], NULL);
}

static void start(void)
{
    ch_error err;
    CH_AUTO_DOCUMENT json_document document;
    (void)signal(SIGPIPE, SIG_IGN);
    state.base = event_base_new();
    require(json_parse(setup, strlen(setup), &document, &err) == 0 &&
            rules_read(&state.rules, &document, document.root, &err) == 0 &&
            credentials_read(&state.secrets, json_array_at(document.root, "secrets"), &err) == 0 &&
            authority_create(&state.tls.ca, &err) == 0);
    free(state.secrets.items->value);
    state.secrets.items->value = ch_copy(SECRET);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ch_error err;
    int ends[2];
    if (!state.base)
        start();
    http_relay *relay = http_relay_new(state.base, &proxy_hooks, &state);
    require(ch_socket_pair(SOCK_STREAM, ends, &err) == 0);
    http_relay_serve(relay, ends[1]);
    for (size_t at = 0, turn = 0; at < size; turn++) {
        const uint8_t *end = memchr(data + at, 0xff, size - at);
        size_t length = end ? (size_t)(end - data) - at : size - at;
        (void)send(turn % 2 ? origin : ends[0], data + at, length, MSG_DONTWAIT);
        (void)event_base_loop(state.base, EVLOOP_NONBLOCK);
        at += length + 1;
    }
    (void)shutdown(size % 2 ? origin : ends[0], SHUT_WR);
    (void)event_base_loop(state.base, EVLOOP_NONBLOCK);
    http_relay_free(relay);
    check_and_close_origin();
    ch_close(&ends[0]);
    ch_strvec_free(&state.reported);
    return 0;
}
