/* The sockets on which connections to remote hosts arrive. */
#include "outbound.h"

#include "util/text.h"

#include <netinet/in.h>

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

int listeners_bind(int type, uint32_t address, uint16_t port)
{
    struct sockaddr_in place = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(address)};
    CH_AUTO_FD int fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&place, sizeof place) < 0 ||
        (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return -1;
    return ch_take_fd(&fd);
}

static void close_listener(struct outbound *self, struct listener *listener)
{
    ch_close(&listener->fd);
    *listener = self->listeners[--self->listener_count];
}

static void add_listener(struct outbound *self, struct listener added)
{
    if (self->listener_count == LISTENER_LIMIT) {
        struct listener *oldest = self->listeners;
        for (size_t i = 1; i < LISTENER_LIMIT; i++)
            if (self->listeners[i].used < oldest->used)
                oldest = &self->listeners[i];
        close_listener(self, oldest);
    }
    added.used = ch_now_ms();
    self->listeners[self->listener_count++] = added;
}

/* If a server in the sandbox already has the port, this does nothing. Only clients that use the
 * proxy variables can then reach that port of a remote host. */
static void open_real_port(struct outbound *self, uint32_t address, uint16_t port, int lifetime_ms)
{
    for (size_t i = 0; i < self->listener_count; i++) {
        struct listener *listener = &self->listeners[i];
        if (listener->address == address && listener->own_port == port) {
            listener->used = ch_now_ms();
            return;
        }
    }
    int fd = listeners_bind(SOCK_STREAM, address, port);
    if (fd >= 0)
        add_listener(self, (struct listener){fd, address, port, port, .lifetime_ms = lifetime_ms});
}

bool destination_matches(const struct destination *destination, const char *name)
{
    const char *suffix = ch_skip_prefix(destination->host, "*");
    return suffix ? ch_has_suffix(name, suffix) : ch_equal(name, destination->host);
}

void listeners_open_real_ports(struct outbound *self, const char *name, uint32_t address,
                               int lifetime_ms)
{
    open_real_port(self, address, HTTP_PORT, lifetime_ms);
    open_real_port(self, address, HTTPS_PORT, lifetime_ms);
    for (size_t i = 0; i < self->destination_count; i++)
        if (!name || destination_matches(&self->destinations[i], name))
            open_real_port(self, address, self->destinations[i].port, lifetime_ms);
}

static bool is_destination_port(const struct outbound *self, uint16_t port)
{
    for (size_t i = 0; i < self->destination_count; i++)
        if (self->destinations[i].port == port)
            return true;
    return false;
}

static uint16_t open_redirect_port(struct outbound *self, uint16_t real_port)
{
    enum {
        TRIES = 8
    };
    for (int i = 0; i < TRIES; i++) {
        struct sockaddr_in place = {0};
        CH_AUTO_FD int fd = listeners_bind(SOCK_STREAM, INADDR_ANY, 0);
        if (fd < 0 || getsockname(fd, (struct sockaddr *)&place, &(socklen_t){sizeof place}) < 0)
            return 0;
        uint16_t port = ntohs(place.sin_port);
        /* Avoid a port that a rule names. A client that really wants that port would be mistaken
         * for one that we have already redirected. */
        if (!is_destination_port(self, port)) {
            add_listener(self, (struct listener){ch_take_fd(&fd), INADDR_ANY, port, real_port});
            return port;
        }
    }
    return 0;
}

uint16_t listeners_redirect_port(struct outbound *self, uint16_t real_port)
{
    for (size_t i = 0; i < self->listener_count; i++) {
        const struct listener *listener = &self->listeners[i];
        if (listener->address == INADDR_ANY &&
            (listener->real_port == real_port || listener->own_port == real_port))
            return listener->own_port;
    }
    return open_redirect_port(self, real_port);
}

int64_t listeners_expire(struct outbound *self)
{
    int64_t now = ch_now_ms(), next = INT64_MAX;
    for (size_t i = self->listener_count; i-- > 0;) {
        struct listener *listener = &self->listeners[i];
        int64_t end = listener->lifetime_ms ? listener->used + listener->lifetime_ms : INT64_MAX;
        if (end <= now)
            close_listener(self, listener);
        else if (end < next)
            next = end;
    }
    return next;
}
