/* Accepts clients, up to the limit. */
#include "common/http/connection.h"
#include "util/socket.h"
#include "util/tcp.h"

#include <sys/resource.h>

enum {
    FILES_PER_CONNECTION = 3, /* the client, the origin, and one for the owner */
    SPARE_FILES = 128,
    IDLE_MS = 1000, /* a client that has sent no request for this long may be closed to make room */
};

/* Raises the limit on open files as far as it can, and returns how many clients fit within it.
 * Under a very low limit, clients get half of the files. */
static size_t raise_file_limit(void)
{
    const rlim_t wanted = (rlim_t)HTTP_CONNECTION_LIMIT * FILES_PER_CONNECTION + SPARE_FILES;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 || files.rlim_cur >= wanted)
        return HTTP_CONNECTION_LIMIT;
    struct rlimit raised = {files.rlim_max < wanted ? files.rlim_max : wanted, files.rlim_max};
    rlim_t most = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
    return most > (rlim_t)2 * SPARE_FILES ? (most - SPARE_FILES) / FILES_PER_CONNECTION : most / 6;
}

static void set_accepting(http_relay *relay, bool accepting)
{
    for (http_listener *at = SLIST_FIRST(&relay->listeners); at; at = SLIST_NEXT(at, link))
        if (accepting)
            (void)event_add(at->event, NULL);
        else
            (void)event_del(at->event);
}

static void on_retry(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *relay)
{
    set_accepting(relay, true);
}

http_relay *http_relay_new(struct event_base *base, const http_hooks *hooks, void *owner)
{
    http_relay *relay = ch_alloc(sizeof *relay);
    *relay = (http_relay){.base = base,
                          .hooks = *hooks,
                          .owner = owner,
                          .limit = raise_file_limit(),
                          .retry = evtimer_new(base, on_retry, relay)};
    return relay;
}

static http_connection *add_connection(http_relay *relay, int fd)
{
    relay->count++;
    return http_connection_new(relay, http_stream_new(relay->base, fd, NULL, NULL));
}

void http_relay_serve(http_relay *relay, int fd)
{
    http_connection_enter(add_connection(relay, fd), PHASE_AWAIT_REQUEST);
}

void http_relay_serve_to(http_relay *relay, int fd, const char *authority)
{
    http_connection *connection = add_connection(relay, fd);
    connection->in_exchange = connection->implicit_connect = true;
    connection->exchange.request =
        (http_message){.method = ch_copy("CONNECT"), .target = ch_copy(authority)};
    http_connection_enter(connection, PHASE_WITH_OWNER);
    relay->hooks.request(&connection->exchange);
}

void http_relay_client_closed(http_relay *relay, void *client_data)
{
    if (relay->hooks.closed)
        relay->hooks.closed(client_data);
    if (relay->count-- == relay->limit)
        set_accepting(relay, true);
}

/* Closes the client that has been idle for longest, if any has been for long enough. */
static void make_room(http_relay *relay)
{
    int64_t before = ch_now_ms() - IDLE_MS;
    http_connection *oldest = NULL;
    for (http_connection *at = LIST_FIRST(&relay->connections); at; at = LIST_NEXT(at, link))
        if (at->phase == PHASE_AWAIT_REQUEST && !at->client->http2 && at->idle_since <= before &&
            !http_stream_unsent(at->client)) {
            oldest = at;
            before = at->idle_since;
        }
    if (!(relay->http2 && relay->http2->close_idle(relay, before)) && oldest)
        http_connection_free(oldest);
}

/* Stops accepting for 200 ms. A listener stays readable, so trying again at once would spin. */
static void pause_accepting(http_relay *relay)
{
    set_accepting(relay, false);
    (void)evtimer_add(relay->retry, &(struct timeval){.tv_usec = 200000});
}

static void drop_listener(http_listener *listener)
{
    int fd = event_get_fd(listener->event);
    SLIST_REMOVE(&listener->relay->listeners, listener, http_listener, link);
    event_free(listener->event);
    close(fd);
    free(listener);
}

static void serve_accepted(const http_listener *listener, int fd)
{
    CH_AUTO char *authority =
        listener->destination ? listener->destination(listener->data, fd) : NULL;
    if (authority)
        http_relay_serve_to(listener->relay, fd, authority);
    else if (listener->destination)
        close(fd);
    else
        http_relay_serve(listener->relay, fd);
}

static void on_client(evutil_socket_t listening, CH_UNUSED short what, void *data)
{
    http_listener *listener = data;
    http_relay *relay = listener->relay;
    if (relay->count >= relay->limit)
        make_room(relay);
    if (relay->count >= relay->limit) {
        pause_accepting(relay);
        return;
    }
    int fd = ch_accept(listening);
    if (fd >= 0)
        serve_accepted(listener, fd);
    else if (errno == EINVAL) /* it has been shut down */
        drop_listener(listener);
    else if (!ch_would_block() && errno != ECONNABORTED)
        pause_accepting(relay);
}

void http_relay_listen_to(http_relay *relay, int fd, http_destination *destination, void *data)
{
    http_listener *listener = ch_alloc(sizeof *listener);
    *listener = (http_listener){
        .relay = relay,
        .event = event_new(relay->base, fd, EV_READ | EV_PERSIST, on_client, listener),
        .destination = destination,
        .data = data};
    (void)ch_set_blocking(fd, false);
    SLIST_INSERT_HEAD(&relay->listeners, listener, link);
    (void)event_add(listener->event, NULL);
}

void http_relay_listen(http_relay *relay, int fd)
{
    http_relay_listen_to(relay, fd, NULL, NULL);
}

void http_relay_free(http_relay *relay)
{
    while (!LIST_EMPTY(&relay->connections))
        http_connection_free(LIST_FIRST(&relay->connections));
    if (relay->http2)
        relay->http2->free(relay);
    while (!SLIST_EMPTY(&relay->listeners))
        drop_listener(SLIST_FIRST(&relay->listeners));
    http_pool_free(relay);
    event_free(relay->retry);
    free(relay);
}
