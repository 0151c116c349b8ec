/* The relay between socket pairs, whose far ends play the client and the origin. */
#include "common/http/relay.h"
#include "util/socket.h"
#include "util/text.h"

#include <setjmp.h>
#include <signal.h>

#include <cmocka.h>

#define HOST " HTTP/1.1\r\nHost: a\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define SIZED OK "Content-Length: 2\r\n\r\nhi"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"

typedef struct rig {
    struct event_base *base;
    http_relay *relay;
    int client, origin;
    int dials;
} rig;

static int far_end(int *near)
{
    ch_error err;
    int ends[2];
    assert_int_equal(ch_socket_pair(SOCK_STREAM, ends, &err), 0);
    *near = ends[0];
    return ends[1];
}

static void on_dial(http_exchange *exchange)
{
    rig *at = exchange->owner;
    int fd;
    ch_close(&at->origin);
    at->origin = far_end(&fd);
    at->dials++;
    http_dialled(exchange, fd, NULL);
}

static void forward(http_exchange *exchange)
{
    http_forward(exchange, "origin");
}

static void on_request(http_exchange *exchange)
{
    exchange->take_over = ch_equal(exchange->request.target, "/attach");
    exchange->may_upgrade = true;
    if (ch_equal(exchange->request.target, "/hold"))
        http_hold_request(exchange, 4, forward);
    else
        forward(exchange);
}

static void connect_client(rig *at)
{
    int fd;
    ch_close(&at->client);
    at->client = far_end(&fd);
    http_relay_serve(at->relay, fd);
}

static int set_up(void **state)
{
    rig *at = *state = ch_alloc(sizeof *at);
    *at = (rig){.base = event_base_new(), .client = -1, .origin = -1};
    at->relay = http_relay_new(at->base, &(http_hooks){.request = on_request, .dial = on_dial}, at);
    connect_client(at);
    return 0;
}

static int tear_down(void **state)
{
    CH_AUTO rig *at = *state;
    http_relay_free(at->relay);
    event_base_free(at->base);
    ch_close(&at->client);
    ch_close(&at->origin);
    return 0;
}

/* Everything is local, so the loop has nothing left to do when this returns. */
static void settle(const rig *at)
{
    (void)event_base_loop(at->base, EVLOOP_NONBLOCK);
}

/* A byte at a time, so that every split is tried. NULL half-closes. */
static void say(const rig *at, int fd, const char *text)
{
    if (!text)
        (void)shutdown(fd, SHUT_WR);
    for (; text && *text; text++) {
        (void)send(fd, text, 1, 0);
        settle(at);
    }
    settle(at);
}

/* "$" stands for the end of the stream. */
static const char *heard(int fd)
{
    static char text[1024];
    size_t length = 0;
    ssize_t count;
    while ((count = recv(fd, text + length, sizeof text - length - 2, MSG_DONTWAIT)) > 0)
        length += (size_t)count;
    memcpy(text + length, count == 0 ? "$" : "\0", 2);
    return text;
}

static void a_held_body_is_sent_with_its_length_or_refused(void **state)
{
    rig *at = *state;
    say(at, at->client, "PUT /hold" HOST "Expect: 100-continue\r\n" CHUNKED);
    assert_string_equal(heard(at->client), "HTTP/1.1 100 Continue\r\n\r\n");
    say(at, at->client, "2\r\nab\r\n2\r\ncd\r\n0\r\n\r\n");
    assert_string_equal(heard(at->origin), "PUT /hold" HOST "Content-Length: 4\r\n\r\nabcd");
    say(at, at->origin, "HTTP/1.1 103 Hints\r\n\r\n" SIZED);
    assert_string_equal(heard(at->client), SIZED);
    say(at, at->client, "PUT /hold" HOST CHUNKED "5\r\nabcde\r\n");
    assert_memory_equal(heard(at->client), "HTTP/1.1 413", 12);
    assert_string_equal(heard(at->origin), "$");
}

static void a_taken_over_connection_passes_a_half_close_on(void **state)
{
    rig *at = *state;
    say(at, at->client, "POST /attach" HOST "\r\nearly");
    assert_string_equal(heard(at->origin), "POST /attach" HOST "\r\n");
    say(at, at->origin, OK "\r\n");
    say(at, at->client, NULL);
    assert_string_equal(heard(at->origin), "early$");
    say(at, at->origin, "late");
    say(at, at->origin, NULL);
    assert_string_equal(heard(at->client), OK "\r\nlate$");
}

static void a_refused_upgrade_leaves_the_connection_judged(void **state)
{
    rig *at = *state;
    say(at, at->client, "GET /" HOST "Connection: upgrade\r\nUpgrade: websocket\r\n\r\n");
    (void)heard(at->origin);
    say(at, at->origin, SIZED);
    say(at, at->client, "frames\r\n\r\n");
    assert_non_null(strstr(heard(at->client), "hiHTTP/1.1 400"));
    assert_string_equal(heard(at->origin), "$");
}

static void answers_with_no_body_keep_the_connection_in_step(void **state)
{
    rig *at = *state;
    say(at, at->client, "HEAD /" HOST "\r\nGET /" HOST "\r\nGET /" HOST "\r\n");
    say(at, at->origin, OK "Content-Length: 9\r\n\r\n");
    say(at, at->origin, "HTTP/1.1 304 Same\r\n\r\n");
    say(at, at->origin, SIZED);
    assert_string_equal(heard(at->client),
                        OK "Content-Length: 9\r\n\r\nHTTP/1.1 304 Same\r\n\r\n" SIZED);
    assert_int_equal(at->dials, 1);
}

static void a_body_that_is_cut_short_does_not_look_whole(void **state)
{
    rig *at = *state;
    say(at, at->client, "GET /" HOST "\r\n");
    say(at, at->origin, OK CHUNKED "1\r\na\r\n");
    say(at, at->origin, NULL);
    assert_string_equal(heard(at->client), OK CHUNKED "1\r\na\r\n$");
}

static void an_old_client_gets_no_chunks(void **state)
{
    rig *at = *state;
    say(at, at->client, "GET / HTTP/1.0\r\n\r\n");
    say(at, at->origin, OK CHUNKED "1\r\na\r\n0\r\n\r\n");
    assert_string_equal(heard(at->client), OK "Connection: close\r\n\r\na$");
}

static void a_kept_connection_serves_the_next_client_or_is_replaced(void **state)
{
    rig *at = *state;
    say(at, at->client, "GET /" HOST "\r\n");
    say(at, at->origin, SIZED);
    (void)heard(at->client);
    say(at, at->client, NULL);
    connect_client(at);
    say(at, at->client, "GET /again" HOST "\r\n");
    assert_int_equal(at->dials, 1);
    say(at, at->origin, NULL);
    assert_string_equal(heard(at->origin), "GET /again" HOST "\r\n");
    say(at, at->origin, SIZED);
    assert_string_equal(heard(at->client), SIZED);
    assert_int_equal(at->dials, 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_held_body_is_sent_with_its_length_or_refused),
        TEST(a_taken_over_connection_passes_a_half_close_on),
        TEST(a_refused_upgrade_leaves_the_connection_judged),
        TEST(answers_with_no_body_keep_the_connection_in_step),
        TEST(a_body_that_is_cut_short_does_not_look_whole),
        TEST(an_old_client_gets_no_chunks),
        TEST(a_kept_connection_serves_the_next_client_or_is_replaced),
    };
    (void)signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
