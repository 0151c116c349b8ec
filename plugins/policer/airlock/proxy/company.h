/* The proxies that the host itself must use, from its environment. */
#ifndef AIRLOCK_COMPANY_H
#define AIRLOCK_COMPANY_H

#include "../rules/url.h"
#include "util/strvec.h"

typedef struct company_proxy {
    url address;         /* its host is NULL if there is none */
    char *authorization; /* or NULL */
} company_proxy;

typedef struct company_proxies {
    company_proxy plain, secure;
    ch_strvec bypassed;
} company_proxies;

int company_read(company_proxies *proxies, ch_error *err);
/* The proxy for a target, or NULL to go direct. */
const company_proxy *company_route(const company_proxies *proxies, const url *target);
void company_free(company_proxies *proxies);

#endif
