/*
 * Forwards connections to an outbound gate, for clients that have no proxy settings. One thread of
 * the guest answers DNS with made-up addresses, accepts the connections to them, and hands each to
 * the gate with an HTTP CONNECT. It decides nothing: what passes is up to the proxy behind the
 * gate.
 *
 * A listener on a made-up address and the real port would keep a server from binding that port. So
 * where it can, the guest intercepts connect() and changes the port to that of a listener of ours.
 * Elsewhere it does listen on the real port, for a while after each lookup.
 */
#ifndef CH_GUEST_OUTBOUND_H
#define CH_GUEST_OUTBOUND_H

#include "names.h"
#include "util/copier.h"

enum {
    LISTENER_LIMIT = 512, /* past this, the one that was used longest ago is closed */
    LOOKUP_LIMIT = 256,
};

/* A host, or a pattern such as *.example.com, and a port that the proxy has a rule for. */
struct destination {
    char *host;
    uint16_t port;
};

struct listener {
    int fd;
    uint32_t address;   /* INADDR_ANY, or that of one name */
    uint16_t own_port;  /* where it listens */
    uint16_t real_port; /* where its clients want to go */
    int64_t used;       /* when it was last used */
    int lifetime_ms;    /* after its last use; 0 for no end */
};

struct lookup {
    uint32_t client;  /* who asked */
    uint32_t address; /* the name's */
    int64_t time;
};

struct outbound {
    ch_outbound mode;
    uint16_t gate_port;
    struct destination *destinations;
    size_t destination_count;
    struct names names;
    int resolver;                        /* the UDP socket for DNS */
    int interceptor;                     /* from intercept_install(), or -1 */
    struct lookup lookups[LOOKUP_LIMIT]; /* a ring */
    size_t lookup_count;
    struct listener listeners[LISTENER_LIMIT];
    size_t listener_count;
    struct handshake *handshakes; /* connections that are not yet through the gate */
    size_t handshake_count;
    ch_copier copier;
    size_t connection_limit;
};

/* listeners.c */
/* A non-blocking socket that is bound, and listens if it is a stream. Gives -1 and errno. */
int listeners_bind(int type, uint32_t address, uint16_t port);
/* Listens on 80, 443 and the ports of the destinations: the name's, or all if it is NULL. */
void listeners_open_real_ports(struct outbound *self, const char *name, uint32_t address,
                               int lifetime_ms);
/* Gives the port of our listener for connections to `real_port`, and opens one if needed. A port
 * that is already ours is returned unchanged. Gives 0 on failure. */
uint16_t listeners_redirect_port(struct outbound *self, uint16_t real_port);
/* Closes those that have expired, and gives the time when the next one does, or INT64_MAX. */
int64_t listeners_expire(struct outbound *self);
bool destination_matches(const struct destination *destination, const char *name);

/* intercept.c */
/* Has the connect() calls of this thread and of its later children wait for intercept_serve().
 * Gives the descriptor to poll, or -1 where the kernel cannot do that. */
int intercept_install(void);
void intercept_serve(struct outbound *self);

/* handshake.c */
void handshake_accept(struct outbound *self, struct listener *listener);
/* Fills one entry for each handshake, and gives the earliest deadline, or INT64_MAX. */
int64_t handshake_waits(const struct outbound *self, struct pollfd *waits);
void handshake_serve(struct outbound *self, const struct pollfd *waits);

#endif
