/* Takes a new connection through the gate: finds its host, sends CONNECT and awaits the answer. */
#include "first_bytes.h"
#include "outbound.h"

#include "util/tcp.h"
#include "util/text.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
    FIRST_BYTES_LIMIT = 32 << 10,
    ANSWER_LIMIT = 4096,
    /* If a client sends nothing for this long, we assume a protocol where the server speaks
     * first. */
    SILENCE_MS = 250,
    WEB_SILENCE_MS = 10000, /* on 80 and 443, where the client always speaks first */
};

enum step {
    STEP_READING_CLIENT, /* only with CH_OUTBOUND_NETWORK, where all names have one address */
    STEP_CONNECTING,
    STEP_AWAITING_ANSWER,
    STEP_DONE,
    STEP_FAILED,
};

struct handshake {
    enum step step;
    int client, gate;
    uint32_t client_address;
    uint16_t port;
    int64_t deadline; /* of STEP_READING_CLIENT */
    char host[NAME_SIZE];
    ch_strbuf early; /* what was read from the client */
    ch_strbuf answer;
};

static void set_no_delay(int fd)
{
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static enum step connect_gate(const struct outbound *self, struct handshake *shake,
                              const char *host)
{
    struct sockaddr_in gate = {.sin_family = AF_INET,
                               .sin_port = htons(self->gate_port),
                               .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (!host)
        return STEP_FAILED;
    (void)snprintf(shake->host, sizeof shake->host, "%s", host);
    shake->gate = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (shake->gate < 0 ||
        (connect(shake->gate, (struct sockaddr *)&gate, sizeof gate) < 0 && errno != EINPROGRESS))
        return STEP_FAILED;
    set_no_delay(shake->gate);
    return STEP_CONNECTING;
}

static bool has_rule(const struct outbound *self, const char *name, uint16_t port)
{
    for (size_t i = 0; i < self->destination_count; i++)
        if (self->destinations[i].port == port && destination_matches(&self->destinations[i], name))
            return true;
    return false;
}

/* Guesses the host when the client's first bytes name none. It takes the client's latest DNS lookup
 * if that was within a second, else its latest name with a rule for the port, else its latest
 * name. */
static const char *guess_host(const struct outbound *self, const struct handshake *shake)
{
    const char *last = NULL;
    for (size_t age = 1; age <= self->lookup_count && age <= LOOKUP_LIMIT; age++) {
        const struct lookup *lookup = &self->lookups[(self->lookup_count - age) % LOOKUP_LIMIT];
        const char *name = names_find(&self->names, lookup->address);
        if (lookup->client != shake->client_address)
            continue;
        /* A lookup just before the connection is surely for it, even if no rule allows the name. */
        bool just_now = !last && ch_now_ms() - lookup->time < 4 * (int64_t)SILENCE_MS;
        if (just_now || has_rule(self, name, shake->port))
            return name;
        last = last ? last : name;
    }
    return last;
}

static enum step read_client(const struct outbound *self, struct handshake *shake)
{
    char piece[4096], name[NAME_SIZE];
    ssize_t got = recv(shake->client, piece, sizeof piece, 0);
    bool more_may_come = got > 0 || (got < 0 && ch_would_block());
    if (got > 0)
        ch_strbuf_add(&shake->early, piece, (size_t)got);
    enum first_bytes found =
        first_bytes_host((const uint8_t *)shake->early.data, shake->early.length, name);
    if (found == FIRST_BYTES_INCOMPLETE && more_may_come && ch_now_ms() < shake->deadline &&
        shake->early.length < FIRST_BYTES_LIMIT)
        return STEP_READING_CLIENT;
    return connect_gate(self, shake, found == FIRST_BYTES_NAMED ? name : guess_host(self, shake));
}

static enum step send_request(const struct handshake *shake)
{
    CH_AUTO char *place =
        ch_format(strchr(shake->host, ':') ? "[%s]:%u" : "%s:%u", shake->host, shake->port);
    CH_AUTO char *request = ch_format("CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", place, place);
    ssize_t sent = send(shake->gate, request, strlen(request), MSG_NOSIGNAL);
    return sent == (ssize_t)strlen(request) ? STEP_AWAITING_ANSWER : STEP_FAILED;
}

/* Reads the proxy's answer to CONNECT. It peeks first, so that the bytes after the headers, which
 * come from the server, stay in the socket. */
static enum step read_answer(struct handshake *shake)
{
    char piece[ANSWER_LIMIT];
    ssize_t got = recv(shake->gate, piece, sizeof piece, MSG_PEEK);
    if (got <= 0)
        return got < 0 && ch_would_block() ? STEP_AWAITING_ANSWER : STEP_FAILED;
    size_t before = shake->answer.length;
    ch_strbuf_add(&shake->answer, piece, (size_t)got);
    const char *end = strstr(shake->answer.data, "\r\n\r\n");
    size_t wanted = end ? (size_t)(end + 4 - shake->answer.data) - before : (size_t)got;
    if (recv(shake->gate, piece, wanted, 0) != (ssize_t)wanted)
        return STEP_FAILED;
    if (!end)
        return shake->answer.length < ANSWER_LIMIT ? STEP_AWAITING_ANSWER : STEP_FAILED;
    return ch_skip_prefix(shake->answer.data, "HTTP/1.1 200") ? STEP_DONE : STEP_FAILED;
}

/* A failure is a reset, so that the client does not take it for an empty reply. */
static void finish(struct outbound *self, struct handshake *shake)
{
    if (shake->step == STEP_DONE) {
        ch_copier_add(&self->copier, shake->client, shake->gate, &shake->early);
    } else {
        (void)setsockopt(shake->client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                         sizeof(struct linger));
        ch_close(&shake->client);
        ch_close(&shake->gate);
    }
    ch_strbuf_free(&shake->early);
    ch_strbuf_free(&shake->answer);
    memmove(shake, &self->handshakes[--self->handshake_count], sizeof *shake);
}

void handshake_accept(struct outbound *self, struct listener *listener)
{
    struct sockaddr_in peer = {0}, local = {0};
    int client = accept4(listener->fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer},
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client < 0)
        return;
    set_no_delay(client);
    listener->used = ch_now_ms();
    self->handshakes =
        ch_resize(self->handshakes, self->handshake_count + 1, sizeof *self->handshakes);
    struct handshake *shake = &self->handshakes[self->handshake_count++];
    bool web = listener->real_port == 80 || listener->real_port == 443;
    *shake = (struct handshake){.step = STEP_READING_CLIENT,
                                .client = client,
                                .gate = -1,
                                .client_address = ntohl(peer.sin_addr.s_addr),
                                .port = listener->real_port,
                                .deadline = listener->used + (web ? WEB_SILENCE_MS : SILENCE_MS)};
    if (self->mode == CH_OUTBOUND_NETWORK)
        return;
    (void)getsockname(client, (struct sockaddr *)&local, &(socklen_t){sizeof local});
    shake->step = connect_gate(self, shake, names_find(&self->names, ntohl(local.sin_addr.s_addr)));
    if (shake->step == STEP_FAILED)
        finish(self, shake);
}

int64_t handshake_waits(const struct outbound *self, struct pollfd *waits)
{
    int64_t earliest = INT64_MAX;
    for (size_t i = 0; i < self->handshake_count; i++) {
        const struct handshake *shake = &self->handshakes[i];
        bool reading = shake->step == STEP_READING_CLIENT;
        waits[i] = (struct pollfd){.fd = reading ? shake->client : shake->gate,
                                   .events = shake->step == STEP_CONNECTING ? POLLOUT : POLLIN};
        if (reading && shake->deadline < earliest)
            earliest = shake->deadline;
    }
    return earliest;
}

void handshake_serve(struct outbound *self, const struct pollfd *waits)
{
    for (size_t i = self->handshake_count; i-- > 0;) {
        struct handshake *shake = &self->handshakes[i];
        bool ready = waits[i].revents;
        if (shake->step == STEP_READING_CLIENT && (ready || ch_now_ms() >= shake->deadline))
            shake->step = read_client(self, shake);
        else if (shake->step == STEP_CONNECTING && ready)
            shake->step = send_request(shake);
        else if (shake->step == STEP_AWAITING_ANSWER && ready)
            shake->step = read_answer(shake);
        if (shake->step == STEP_DONE || shake->step == STEP_FAILED)
            finish(self, shake);
    }
}
