/*
 * Opens gates. Normally the guest creates the socket in the sandbox and passes us its descriptor. A
 * stream cannot carry descriptors, so there we create a socket on the host, and stream-relay
 * forwards its data.
 */
#include "private.h"

#include "util/socket.h"
#include "util/text.h"

#include <netinet/in.h>

static uint32_t length_of(const char *text)
{
    return text ? (uint32_t)strlen(text) : 0;
}

static bool has_option(int fd, int option, int expected)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) == 0 &&
           value == expected;
}

/* The guest is not trusted, so check that the socket it passed is of the kind that we asked for. */
static bool is_what_was_ordered(int fd, const struct wire_header *order)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_storage room;
    } name = {.room = {0}};
    bool listens = order->type == WIRE_LISTEN;
    if (!has_option(fd, SO_TYPE, SOCK_STREAM) || !has_option(fd, SO_ACCEPTCONN, listens) ||
        getsockname(fd, &name.any, &(socklen_t){sizeof name}) < 0)
        return false;
    if (!listens)
        return name.any.sa_family == AF_INET || name.any.sa_family == AF_INET6;
    if (order->length)
        return name.any.sa_family == AF_UNIX;
    return name.any.sa_family == AF_INET && ntohs(name.four.sin_port) == order->number &&
           ntohl(name.four.sin_addr.s_addr) == INADDR_LOOPBACK;
}

/* Has the guest create a socket in the sandbox. Returns its descriptor, or -1 with errno set. */
static int fetch_socket(struct link *link, const struct wire_header *order, const char *text)
{
    CH_AUTO_FD int fd = -1;
    if (link_ask(link, order, text, &fd) < 0)
        return -1;
    if (!is_what_was_ordered(fd, order)) {
        errno = EPROTO;
        return -1;
    }
    /* Turn SO_LINGER off: if the sandbox had set it, our close() could block. */
    if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){0}, sizeof(struct linger)) < 0 ||
        ch_set_blocking(fd, false) < 0)
        return -1;
    return ch_take_fd(&fd);
}

/* Returns an id that is the same each time a port or path is opened. A port is its own id, and
 * paths are numbered from 65536, above every port. */
static uint32_t gate_id(struct link *link, const ch_gate *gate)
{
    if (!gate->path)
        return gate->port;
    uint32_t place = 0;
    while (place < link->gate_paths.count && !ch_equal(link->gate_paths.items[place], gate->path))
        place++;
    if (place == link->gate_paths.count)
        ch_strvec_push(&link->gate_paths, gate->path);
    return UINT16_MAX + 1 + place;
}

/* Listens on a host socket that is named by the gate's id. stream-relay connects to it once for
 * each connection to the gate in the sandbox. */
static int listen_by_stream(struct link *link, const struct wire_header *order, const char *text)
{
    ch_error unused;
    CH_AUTO char *path = ch_format("%s/%u", link->gates, order->id);
    CH_AUTO_FD int earlier = ch_unix_connect(path, &unused);
    if (earlier >= 0) {
        errno = EADDRINUSE;
        return -1;
    }
    (void)unlink(path);
    CH_AUTO_FD int fd = ch_unix_listen(path, &unused);
    if (fd < 0 || ch_set_blocking(fd, false) < 0 || link_ask(link, order, text, NULL) < 0)
        return -1;
    return ch_take_fd(&fd);
}

static int dial_by_stream(struct link *link, const struct wire_header *order, const char *text)
{
    ch_error unused;
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, &unused) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0];
    CH_AUTO_FD int relays = ends[1];
    if (ch_set_blocking(ours, false) < 0 || ch_set_blocking(relays, false) < 0 ||
        link_tell(link, order, text, relays) < 0)
        return -1;
    return ch_take_fd(&ours);
}

static int check_port(uint32_t port, ch_error *err)
{
    return port >= 1 && port <= UINT16_MAX ? 0 : ch_fail(err, "%u is not a port", port);
}

static int start_outbound(struct link *link, const ch_gate *gate, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf texts = {0};
    CH_EACH_STRING (destination, gate->destinations)
        ch_strbuf_add(&texts, destination, strlen(destination) + 1);
    struct wire_header order = {WIRE_OUTBOUND, link_new_id(link),
                                (uint32_t)gate->outbound << 16 | gate->port,
                                (uint32_t)texts.length};
    if (link_ask(link, &order, texts.data, NULL) < 0)
        return ch_fail_errno(err, "cannot start a DNS server on port 53 in the sandbox");
    return 0;
}

int link_listen(struct link *link, const ch_gate *gate, int *fd, ch_error *err)
{
    if (gate->path && gate->path[0] != '/')
        return ch_fail(err, "the gate %s is not an absolute path", gate->path);
    if (!gate->path && check_port(gate->port, err) < 0)
        return -1;
    if (gate->outbound && start_outbound(link, gate, err) < 0)
        return -1;
    struct wire_header order = {WIRE_LISTEN, gate_id(link, gate), gate->port,
                                length_of(gate->path)};
    *fd = (link->stream ? listen_by_stream : fetch_socket)(link, &order, gate->path);
    if (*fd >= 0)
        return 0;
    if (gate->path)
        return ch_fail_errno(err, "cannot open %s in the sandbox", gate->path);
    return ch_fail_errno(err, "cannot open port %u in the sandbox", gate->port);
}

int link_dial(struct link *link, const char *address, uint32_t port, int *fd, ch_error *err)
{
    if (check_port(port, err) < 0)
        return -1;
    struct wire_header order = {WIRE_DIAL, link_new_id(link), port, length_of(address)};
    *fd = (link->stream ? dial_by_stream : fetch_socket)(link, &order, address);
    return *fd < 0 ? ch_fail_errno(err, "cannot reach port %u from the sandbox", port) : 0;
}
