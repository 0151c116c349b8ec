/* Serves --watch-airlock: sends it the traffic, and keeps a request to a new host waiting until the
 * user answers. */
#include "../rules/channel.h"
#include "proxy.h"
#include "util/socket.h"
#include "util/text.h"

#include <poll.h>

enum {
    WATCHER_LIMIT = 16,
    HELD_LIMIT = 256,     /* more requests than this are blocked at once */
    DECLINED_LIMIT = 256, /* after this many hosts, none is held any more */
};

typedef struct watcher {
    LIST_ENTRY(watcher) link;
    proxy *state;
    struct event *closed;
    bool answers; /* it has a terminal */
} watcher;

typedef struct held_request {
    LIST_ENTRY(held_request) link;
    http_exchange *exchange;
    char *place;
    struct event *timer;
} held_request;

static bool somebody_answers(const proxy *state)
{
    for (const watcher *at = LIST_FIRST(&state->watchers); at; at = LIST_NEXT(at, link))
        if (at->answers)
            return true;
    return false;
}

/* A watcher that does not keep up misses lines, and never slows the traffic. */
void watchers_tell(const proxy *state, const cJSON *entry)
{
    for (const watcher *at = LIST_FIRST(&state->watchers); at; at = LIST_NEXT(at, link)) {
        struct pollfd room = {event_get_fd(at->closed), POLLOUT};
        bool question = cJSON_HasObjectItem(entry, "ask");
        if (question || poll(&room, 1, 0) == 1)
            (void)message_send(room.fd, MESSAGE_TRAFFIC, entry, -1, &(ch_error){0});
    }
}

static http_exchange *free_held(held_request *held)
{
    http_exchange *exchange = held->exchange;
    ((proxy *)exchange->owner)->held_count--;
    LIST_REMOVE(held, link);
    event_free(held->timer);
    free(held->place);
    free(held);
    return exchange;
}

void watchers_release(proxy *state)
{
    for (held_request *held = LIST_FIRST(&state->held), *next; held; held = next) {
        const request_check *judged = held->exchange->data;
        next = LIST_NEXT(held, link);
        if (!somebody_answers(state) || rules_allow_port(&state->rules, &judged->target) ||
            ch_list_has(ch_strvec_list(&state->declined), held->place))
            proxy_apply_rules(free_held(held));
    }
}

void watchers_decline(proxy *state, const char *place)
{
    if (place && !ch_list_has(ch_strvec_list(&state->declined), place))
        ch_strvec_push(&state->declined, place);
    watchers_release(state);
}

static void on_no_answer(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *data)
{
    const held_request *held = data;
    watchers_decline(held->exchange->owner, held->place);
}

bool watchers_hold(http_exchange *exchange)
{
    proxy *state = exchange->owner;
    const request_check *judged = exchange->data;
    if (!somebody_answers(state) || state->held_count >= HELD_LIMIT ||
        state->declined.count >= DECLINED_LIMIT || !proxy_is_new_host(state, exchange, judged))
        return false;
    CH_AUTO char *place = proxy_place(judged);
    if (ch_list_has(ch_strvec_list(&state->declined), place))
        return false;

    CH_AUTO_JSON cJSON *entry = proxy_describe(state, exchange, judged);
    json_set(entry, "action", cJSON_CreateString("WAIT"));
    cJSON_AddStringToObject(entry, "place", place);
    cJSON_AddTrueToObject(entry, "ask");
    watchers_tell(state, entry);

    held_request *held = ch_alloc(sizeof *held);
    *held = (held_request){.exchange = exchange,
                           .place = CH_TAKE(place),
                           .timer = evtimer_new(state->base, on_no_answer, held)};
    (void)evtimer_add(held->timer, &(struct timeval){.tv_sec = WATCH_WAIT_SECONDS});
    LIST_INSERT_HEAD(&state->held, held, link);
    state->held_count++;
    return true;
}

static void free_watcher(watcher *self)
{
    int fd = event_get_fd(self->closed);
    LIST_REMOVE(self, link);
    event_free(self->closed);
    close(fd);
    free(self);
}

/* A watcher sends nothing after its first message, so being readable means that it has gone. */
static void on_watcher_gone(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *data)
{
    proxy *state = ((watcher *)data)->state;
    free_watcher(data);
    watchers_release(state);
}

void watchers_add(proxy *state, int fd, bool answers)
{
    size_t count = 0;
    for (const watcher *at = LIST_FIRST(&state->watchers); at; at = LIST_NEXT(at, link))
        count++;
    if (count == WATCHER_LIMIT || message_send(fd, MESSAGE_READY, NULL, -1, &(ch_error){0}) < 0 ||
        ch_set_blocking(fd, false) < 0) {
        close(fd);
        return;
    }
    watcher *self = ch_alloc(sizeof *self);
    *self = (watcher){.state = state,
                      .closed = event_new(state->base, fd, EV_READ, on_watcher_gone, self),
                      .answers = answers};
    (void)event_add(self->closed, NULL);
    LIST_INSERT_HEAD(&state->watchers, self, link);
}

void watchers_free(proxy *state)
{
    for (watcher *at = LIST_FIRST(&state->watchers), *next; at; at = next) {
        next = LIST_NEXT(at, link);
        free_watcher(at);
    }
    watchers_release(state);
    ch_strvec_free(&state->declined);
}
