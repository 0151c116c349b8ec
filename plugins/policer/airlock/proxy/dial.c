/* Connects to an origin: at an address that was checked, through the host's own proxy, or by asking
 * the plugin for a connection into an engine's network. */
#include "../rules/channel.h"
#include "common/http/reader.h"
#include "proxy.h"
#include "util/socket.h"
#include "util/tcp.h"
#include "util/text.h"

enum {
    TRY_SECONDS = 3, /* while another address is left */
    LAST_TRY_SECONDS = 30,
    PROXY_HEAD_LIMIT = 16 << 10,
};

typedef struct dial {
    LIST_ENTRY(dial) link;
    TAILQ_ENTRY(dial) queue;
    proxy *state;
    http_exchange *exchange;
    const request_check *judged;
    const upstream_proxy *via;
    resolved found;
    size_t tried;
    int fd;
    struct event *event;
    http_buffer answer; /* what `via` has answered to our CONNECT so far */
} dial;

static void stop_waiting(dial *job)
{
    if (job->event)
        event_free(CH_TAKE(job->event));
}

static void wait_for(dial *job, short what, int seconds, event_callback_fn then)
{
    stop_waiting(job);
    job->event = event_new(job->state->base, job->fd, what, then, job);
    (void)event_add(job->event, &(struct timeval){.tv_sec = seconds});
}

static void free_dial(dial *job)
{
    LIST_REMOVE(job, link);
    stop_waiting(job);
    ch_close(&job->fd);
    http_buffer_free(&job->answer);
    free(job);
}

static void fail(dial *job, const char *cause)
{
    CH_AUTO char *authority = url_authority(&job->judged->target, true);
    request_check *judged = job->exchange->data;
    free(judged->reason);
    judged->reason = ch_format("cannot connect to %s%s: %s", authority,
                               job->via ? " through the host's proxy" : "", cause);
    http_refuse(job->exchange, 502, "%s", judged->reason);
    free_dial(job);
}

static bool is_tunnel(const dial *job)
{
    return ch_equal(job->exchange->request.method, "CONNECT");
}

static void succeed(dial *job)
{
    const url *target = &job->judged->target;
    stop_waiting(job);
    http_dialled(job->exchange, ch_take_fd(&job->fd),
                 target->secure && !is_tunnel(job)
                     ? tls_connect(&job->state->tls, target->host, job->exchange->offer_http2)
                     : NULL);
    free_dial(job);
}

/* ---- Through the host's proxy ---------------------------------------------------------------- */

static void judge_answer(dial *job)
{
    CH_CLEANUP(http_message_free) http_message answer = {0};
    http_reader *reader = http_reader_new();
    http_progress progress = http_read_head(reader, &job->answer, "HEAD", &answer);
    http_reader_free(reader);
    CH_AUTO char *refusal = ch_format("it answered %d", answer.status);
    if (progress == HTTP_COMPLETE && answer.status / 100 == 2)
        succeed(job);
    else
        fail(job, progress == HTTP_COMPLETE ? refusal : "its answer is malformed");
}

/* Reads the proxy's answer one byte at a time, so as not to take any of the origin's bytes that
 * follow it. */
static void on_answer(evutil_socket_t fd, short what, void *data)
{
    dial *job = data;
    http_buffer *answer = &job->answer;
    char byte;
    ssize_t count;
    while ((count = recv(fd, &byte, 1, 0)) == 1 && answer->length < PROXY_HEAD_LIMIT) {
        http_buffer_add(answer, &byte, 1);
        if (answer->length >= 4 && memcmp(answer->data + answer->length - 4, "\r\n\r\n", 4) == 0) {
            judge_answer(job);
            return;
        }
    }
    if (count < 0 && ch_would_block() && !(what & EV_TIMEOUT))
        wait_for(job, EV_READ, LAST_TRY_SECONDS, on_answer);
    else
        fail(job, "it gave no answer");
}

static void ask_for_tunnel(dial *job)
{
    CH_CLEANUP(http_message_free)
    http_message request = {.method = ch_copy("CONNECT"),
                            .target = url_authority(&job->judged->target, true)};
    CH_CLEANUP(http_buffer_free) http_buffer bytes = {0};
    http_set_header(&request, "Host", request.target);
    http_set_header(&request, "Proxy-Authorization", job->via->authorization);
    http_write_message(&request, &bytes);
    if (send(job->fd, bytes.data, bytes.length, 0) == (ssize_t)bytes.length)
        wait_for(job, EV_READ, LAST_TRY_SECONDS, on_answer);
    else
        fail(job, "it closed the connection");
}

/* ---- To an address --------------------------------------------------------------------------- */

static void try_next(dial *job, int cause);

static void on_connected(evutil_socket_t fd, short what, void *data)
{
    dial *job = data;
    int cause = ETIMEDOUT;
    if (what & EV_WRITE)
        (void)getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause)
        try_next(job, cause);
    else if (job->via && job->judged->target.secure)
        ask_for_tunnel(job);
    else
        succeed(job);
}

static void try_next(dial *job, int cause)
{
    stop_waiting(job);
    ch_close(&job->fd);
    while (job->tried < job->found.count) {
        CH_AUTO char *address = address_text(&job->found.addresses[job->tried++]);
        job->fd =
            ch_tcp_dial(address, (job->via ? &job->via->address : &job->judged->target)->port);
        if (job->fd >= 0) {
            wait_for(job, EV_WRITE, job->tried < job->found.count ? TRY_SECONDS : LAST_TRY_SECONDS,
                     on_connected);
            return;
        }
        cause = errno;
    }
    fail(job, strerror(cause));
}

static void on_proxy_resolved(const resolved *result, void *data)
{
    dial *job = data;
    job->found = *result;
    if (result->count)
        try_next(job, 0);
    else
        fail(job, result->failure);
}

static void connect_through_proxy(dial *job)
{
    resolver_look_up(job->state->resolver, job->via->address.host, on_proxy_resolved, job);
}

static bool may_dial(const dial *job, const char *address, address_class kind)
{
    if (kind == ADDRESS_PUBLIC)
        return true;
    return job->judged->named &&
           (kind == ADDRESS_PRIVATE ||
            rules_name_address(&job->state->rules, address, &job->judged->target));
}

static void block(dial *job, const char *address, address_class kind)
{
    if (kind == ADDRESS_PRIVATE) {
        request_check *judged = job->exchange->data;
        judged->fixable = judged->private_address = true;
        proxy_block(job->exchange,
                    "%s is a private address, which needs a rule for that exact host", address);
    } else {
        proxy_block(job->exchange,
                    "%s is this machine or a link-local address, which needs a rule that names the "
                    "address",
                    address);
    }
    free_dial(job);
}

static void on_resolved(const resolved *result, void *data)
{
    dial *job = data;
    for (size_t i = 0; i < result->count; i++) {
        CH_AUTO char *address = address_text(&result->addresses[i]);
        if (may_dial(job, address, result->classes[i])) {
            job->found.addresses[job->found.count++] = result->addresses[i];
        } else if (job->via || (i + 1 == result->count && !job->found.count)) {
            block(job, address, result->classes[i]);
            return;
        }
    }
    /* Behind a proxy, public names often do not resolve here at all. */
    if (job->via)
        connect_through_proxy(job);
    else if (job->found.count)
        try_next(job, 0);
    else
        fail(job, result->failure);
}

static void look_up(dial *job)
{
    job->via = job->judged->via;
    if (job->via && job->judged->named)
        connect_through_proxy(job);
    else
        resolver_look_up(job->state->resolver, job->judged->target.host, on_resolved, job);
}

/* ---- Into an engine's network ---------------------------------------------------------------- */

/* One question at a time, so that neither side can block on a full channel. */
static void ask_plugin(proxy *state)
{
    const dial *job = TAILQ_FIRST(&state->reaching);
    if (!job)
        return;
    ch_error ignored; /* if the channel has closed, the main loop ends the program */
    CH_AUTO_JSON cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "host", job->judged->target.host);
    cJSON_AddNumberToObject(body, "port", job->judged->target.port);
    (void)message_send(state->channel, MESSAGE_REACH, body, -1, &ignored);
}

void proxy_reached(proxy *state, int fd, const char *failure)
{
    dial *job = TAILQ_FIRST(&state->reaching);
    if (!job) {
        ch_close(&fd);
        return;
    }
    TAILQ_REMOVE(&state->reaching, job, queue);
    job->fd = fd;
    if (fd >= 0 && job->judged->via && !job->judged->target.secure)
        fail(job, "it is a container, but the host's proxy is set for it; add it to NO_PROXY");
    else if (fd >= 0)
        wait_for(job, EV_WRITE, LAST_TRY_SECONDS, on_connected);
    else if (failure)
        fail(job, failure);
    else
        look_up(job);
    ask_plugin(state);
}

void proxy_dial(http_exchange *exchange)
{
    proxy *state = exchange->owner;
    dial *job = ch_alloc(sizeof *job);
    *job = (dial){.state = state, .exchange = exchange, .judged = exchange->data, .fd = -1};
    LIST_INSERT_HEAD(&state->dials, job, link);
    if (!state->engine_network || !job->judged->named) {
        look_up(job);
        return;
    }
    TAILQ_INSERT_TAIL(&state->reaching, job, queue);
    if (TAILQ_FIRST(&state->reaching) == job)
        ask_plugin(state);
}

void proxy_drop_dials(proxy *state)
{
    for (dial *job = LIST_FIRST(&state->dials), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        free_dial(job);
    }
}
