/* Looks names up with getaddrinfo(), so that a VPN's names work. That call blocks, so it runs on
 * threads. */
#ifndef AIRLOCK_RESOLVER_H
#define AIRLOCK_RESOLVER_H

#include "../rules/address.h"

#include <event2/event.h>

enum {
    RESOLVED_LIMIT = 16
};

typedef struct resolved {
    /* IPv4 and IPv6 addresses alternate, so a broken family delays the connection by only one
     * attempt. */
    size_t count;
    ip_address addresses[RESOLVED_LIMIT];
    address_class classes[RESOLVED_LIMIT]; /* this machine's own addresses count as local */
    const char *failure;                   /* if there are none */
} resolved;

typedef struct resolver resolver;
typedef void resolver_callback(const resolved *result, void *data);

resolver *resolver_new(struct event_base *base, ch_error *err);
/* Calls `then` from a later event. */
void resolver_look_up(resolver *names, const char *host, resolver_callback *then, void *data);
/* Call it only when the program is ending: it exits the program if a look-up is still under way. */
void resolver_free(resolver *names);

#endif
