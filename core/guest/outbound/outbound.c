/* The thread that serves an outbound gate. outbound.h describes how. */
#include "outbound.h"

#include "../guest.h"
#include "start.h"
#include "util/tcp.h"
#include "util/text.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum {
    DNS_PORT = 53,
    RESOLVER_ADDRESS = 0x7f000035, /* CH_SANDBOX_RESOLVER */
    CONNECTION_LIMIT = 2048,
    LISTEN_MS = 60000,    /* longer than Java caches an address; it ignores the time to live */
    LAST_BYTES_MS = 2000, /* how long open connections get to finish when the sandbox ends */
    STACK_SIZE = 512 << 10,
};

/* Where each descriptor is among those that are polled. Listeners, handshakes and pairs follow. */
enum {
    WAIT_STOP,
    WAIT_RESOLVER,
    WAIT_INTERCEPTOR,
    WAIT_FIXED_COUNT,
};

static struct outbound state;
static pthread_t thread;
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static int stop_event = -1;
static struct rlimit original_file_limit;

/* Our address as this client reaches it, or 0. */
static uint32_t own_address_for(const struct sockaddr_in *client)
{
    struct sockaddr_in own = {0};
    CH_AUTO_FD int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (const struct sockaddr *)client, sizeof *client) == 0)
        (void)getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    return ntohl(own.sin_addr.s_addr);
}

static void answer_query(struct outbound *self)
{
    uint8_t query[DNS_PACKET_SIZE];
    struct sockaddr_in client = {0};
    ssize_t got = recvfrom(self->resolver, query, sizeof query, 0, (struct sockaddr *)&client,
                           &(socklen_t){sizeof client});
    if (got <= 0)
        return;
    bool shared = self->mode == CH_OUTBOUND_NETWORK;
    struct dns_reply reply;
    names_answer(&self->names, query, (size_t)got, shared ? own_address_for(&client) : 0, &reply);
    if (reply.address)
        self->lookups[self->lookup_count++ % LOOKUP_LIMIT] =
            (struct lookup){ntohl(client.sin_addr.s_addr), reply.address, ch_now_ms()};
    if (reply.address && !shared && self->interceptor < 0)
        listeners_open_real_ports(self, names_find(&self->names, reply.address), reply.address,
                                  LISTEN_MS);
    if (reply.length)
        (void)sendto(self->resolver, reply.bytes, reply.length, 0, (struct sockaddr *)&client,
                     sizeof client);
}

static bool has_room(const struct outbound *self)
{
    return self->handshake_count + self->copier.count < self->connection_limit;
}

static int milliseconds_until(int64_t deadline)
{
    int64_t left = deadline - ch_now_ms();
    return deadline == INT64_MAX ? -1 : left > 0 ? (int)left : 0;
}

static int64_t earlier(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

/* Polls once. The order of serving matters: the pairs, handshakes and listeners are each served
 * before the step that can add to their list, so each list still matches its pollfd entries. */
static void poll_once(struct outbound *self, int64_t deadline)
{
    deadline = earlier(deadline, listeners_expire(self));
    size_t count =
        WAIT_FIXED_COUNT + self->listener_count + self->handshake_count + 2 * self->copier.count;
    CH_AUTO struct pollfd *waits = ch_resize(NULL, count, sizeof *waits);
    struct pollfd *listeners = waits + WAIT_FIXED_COUNT;
    struct pollfd *handshakes = listeners + self->listener_count;
    struct pollfd *pairs = handshakes + self->handshake_count;
    waits[WAIT_STOP] = (struct pollfd){self->copier.draining ? -1 : stop_event, POLLIN};
    waits[WAIT_RESOLVER] = (struct pollfd){self->resolver, POLLIN};
    waits[WAIT_INTERCEPTOR] = (struct pollfd){self->interceptor, POLLIN};
    for (size_t i = 0; i < self->listener_count; i++)
        listeners[i] = (struct pollfd){has_room(self) ? self->listeners[i].fd : -1, POLLIN};
    deadline = earlier(deadline, handshake_waits(self, handshakes));
    ch_copier_waits(&self->copier, pairs);
    (void)poll(waits, count, milliseconds_until(deadline));

    self->copier.draining |= waits[WAIT_STOP].revents != 0;
    ch_copier_serve(&self->copier, pairs);
    handshake_serve(self, handshakes);
    for (size_t i = 0; i < self->listener_count; i++)
        if (listeners[i].revents && has_room(self))
            handshake_accept(self, &self->listeners[i]);
    if (waits[WAIT_RESOLVER].revents)
        answer_query(self);
    if (waits[WAIT_INTERCEPTOR].revents & POLLIN)
        intercept_serve(self);
}

static void *serve(void *data)
{
    struct outbound *self = data;
    /* Wait until start_thread() has set `interceptor`. */
    pthread_mutex_lock(&starting);
    pthread_mutex_unlock(&starting);
    while (!self->copier.draining)
        poll_once(self, INT64_MAX);
    int64_t deadline = ch_now_ms() + LAST_BYTES_MS;
    while ((self->copier.count || self->handshake_count) && ch_now_ms() < deadline)
        poll_once(self, deadline);
    return NULL;
}

static void read_destinations(struct outbound *self, const ch_strbuf *texts)
{
    EACH (text, texts) {
        const char *colon = strrchr(text, ':');
        uint64_t port;
        if (!colon || !ch_parse_number(colon + 1, UINT16_MAX, &port))
            continue;
        self->destinations =
            ch_resize(self->destinations, self->destination_count + 1, sizeof *self->destinations);
        self->destinations[self->destination_count++] =
            (struct destination){ch_copy_n(text, (size_t)(colon - text)), (uint16_t)port};
    }
}

static void restore_file_limit(void)
{
    (void)setrlimit(RLIMIT_NOFILE, &original_file_limit);
}

/* The higher limit on open files is for us alone: commands get the one that we were given. */
static size_t make_room_for_connections(void)
{
    (void)getrlimit(RLIMIT_NOFILE, &original_file_limit);
    (void)pthread_atfork(NULL, NULL, restore_file_limit);
    return ch_room_for_sockets(2 * (size_t)CONNECTION_LIMIT) / 2;
}

/* The thread starts before the seccomp filter is installed. If it inherited the filter, its own
 * connect() calls would wait for itself. */
static int start_thread(struct outbound *self)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_mutex_lock(&starting);
    int failure = pthread_create(&thread, &attributes, serve, self);
    if (!failure && self->mode == CH_OUTBOUND_COMMANDS)
        self->interceptor = intercept_install();
    pthread_mutex_unlock(&starting);
    pthread_attr_destroy(&attributes);
    if (failure)
        ch_close(&stop_event);
    errno = failure;
    return failure ? -1 : 0;
}

int guest_outbound_start(uint32_t mode_and_port, const ch_strbuf *destinations)
{
    struct outbound *self = &state;
    if (stop_event >= 0)
        return 0;
    self->mode = (ch_outbound)(mode_and_port >> 16);
    self->gate_port = (uint16_t)mode_and_port;
    self->interceptor = -1;
    self->copier.pass_resets = true;
    bool shared = self->mode == CH_OUTBOUND_NETWORK;
    self->resolver = listeners_bind(SOCK_DGRAM, shared ? INADDR_ANY : RESOLVER_ADDRESS, DNS_PORT);
    if (self->resolver < 0 || (stop_event = eventfd(0, EFD_CLOEXEC)) < 0)
        return -1;
    (void)gethostname(self->names.own, sizeof self->names.own - 1);
    ch_lower(self->names.own);
    read_destinations(self, destinations);
    self->connection_limit = make_room_for_connections();
    if (shared)
        listeners_open_real_ports(self, NULL, INADDR_ANY, 0);
    return start_thread(self);
}

void guest_outbound_drain(void)
{
    if (stop_event >= 0 && eventfd_write(stop_event, 1) == 0)
        pthread_join(thread, NULL);
}
