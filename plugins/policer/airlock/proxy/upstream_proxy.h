/* The proxies that the host itself must use, from its environment. */
#ifndef AIRLOCK_UPSTREAM_PROXY_H
#define AIRLOCK_UPSTREAM_PROXY_H

#include "../rules/url.h"
#include "util/strvec.h"

typedef struct upstream_proxy {
    url address;         /* its host is NULL if there is none */
    char *authorization; /* or NULL */
} upstream_proxy;

typedef struct upstream_proxies {
    upstream_proxy plain, secure;
    ch_strvec bypassed;
} upstream_proxies;

int upstream_proxies_read(upstream_proxies *proxies, ch_error *err);
/* The proxy for a target, or NULL to go direct. */
const upstream_proxy *upstream_proxy_for(const upstream_proxies *proxies, const url *target);
void upstream_proxies_free(upstream_proxies *proxies);

#endif
