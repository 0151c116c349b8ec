/* The run's certificate authority. Its key exists only in this process's memory. */
#ifndef AIRLOCK_AUTHORITY_H
#define AIRLOCK_AUTHORITY_H

#include "util/base.h"

#include <openssl/x509.h>

enum {
    AUTHORITY_CACHE = 64
};

typedef struct run_authority {
    EVP_PKEY *key;
    X509 *certificate;
    EVP_PKEY *host_key; /* shared by all hosts */
    struct {
        char *host;
        X509 *certificate;
    } issued[AUTHORITY_CACHE];
    size_t next; /* the slot of `issued` to use next, modulo its size */
} run_authority;

int authority_create(run_authority *ca, ch_error *err);
/* Returns the certificate for a normalised host, or NULL. The caller must not free it. */
X509 *authority_issue(run_authority *ca, const char *host);
void authority_free(run_authority *ca);

/* Writes the CA bundle and the Java trust store. They hold only this authority, which clients load
 * far faster than a system's bundle. `with_roots` adds the host's root certificates, which clients
 * need to verify a server through a tunnel. */
int authority_publish(const run_authority *ca, const char *folder, bool with_roots, ch_error *err);
/* The files of the host's own trusted certificates. The first call, before the proxy is confined,
 * finds them. */
const char *const *authority_host_bundles(void);

#endif
