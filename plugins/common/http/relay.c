/* Accepts clients, up to the limit. */
#include "common/http/connection.h"
#include "util/socket.h"
#include "util/tcp.h"

#include <sys/resource.h>

enum {
    FILES_PER_CONNECTION = 3, /* the client, the origin, and one for the owner */
    SPARE_FILES = 128,
};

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
    for (size_t i = 0; i < relay->listener_count; i++)
        if (accepting)
            (void)event_add(relay->listeners[i], NULL);
        else
            (void)event_del(relay->listeners[i]);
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

void http_relay_serve(http_relay *relay, int fd)
{
    http_connection *connection = http_connection_new(relay, fd);
    LIST_INSERT_HEAD(&relay->connections, connection, link);
    relay->count++;
    http_connection_enter(connection, PHASE_AWAIT_REQUEST);
}

void http_relay_forget(http_relay *relay, http_connection *connection)
{
    LIST_REMOVE(connection, link);
    if (relay->count-- == relay->limit)
        set_accepting(relay, true);
}

static void on_client(evutil_socket_t listener, CH_UNUSED short what, void *data)
{
    http_relay *relay = data;
    if (relay->count >= relay->limit) {
        set_accepting(relay, false);
        return;
    }
    int fd = ch_accept(listener);
    if (fd >= 0) {
        http_relay_serve(relay, fd);
    } else if (!ch_would_block() && errno != ECONNABORTED) {
        /* The listener stays readable, so trying again at once would spin. */
        set_accepting(relay, false);
        (void)evtimer_add(relay->retry, &(struct timeval){.tv_usec = 200000});
    }
}

void http_relay_listen(http_relay *relay, int fd)
{
    struct event *listener = event_new(relay->base, fd, EV_READ | EV_PERSIST, on_client, relay);
    (void)ch_set_blocking(fd, false);
    relay->listeners =
        ch_resize(relay->listeners, relay->listener_count + 1, sizeof(struct event *));
    relay->listeners[relay->listener_count++] = listener;
    (void)event_add(listener, NULL);
}

void http_relay_free(http_relay *relay)
{
    while (!LIST_EMPTY(&relay->connections))
        http_connection_free(LIST_FIRST(&relay->connections));
    for (size_t i = 0; i < relay->listener_count; i++) {
        int fd = event_get_fd(relay->listeners[i]);
        event_free(relay->listeners[i]);
        close(fd);
    }
    http_pool_free(relay);
    event_free(relay->retry);
    free(relay->listeners);
    free(relay);
}
