/* Looks names up with the system's resolver, as a VPN needs, on threads since that blocks. */
#ifndef AIRLOCK_RESOLVER_H
#define AIRLOCK_RESOLVER_H

#include "../rules/address.h"

#include <event2/event.h>

enum {
    RESOLVED_LIMIT = 16
};

typedef struct resolved {
    size_t count; /* with the two families in turn, so that a broken one costs one try */
    ip_address addresses[RESOLVED_LIMIT];
    address_class classes[RESOLVED_LIMIT]; /* by this machine's interfaces too */
    const char *failure;                   /* if there are none */
} resolved;

typedef struct resolver resolver;
typedef void resolver_callback(const resolved *result, void *data);

resolver *resolver_new(struct event_base *base, ch_error *err);
/* Calls `then` from a later event. */
void resolver_look_up(resolver *names, const char *host, resolver_callback *then, void *data);
/* For the very end: it exits the program if a look-up is still under way. */
void resolver_free(resolver *names);

#endif
