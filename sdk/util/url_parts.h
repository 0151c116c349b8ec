/* Taking apart an HTTP address that the user gave. It is not strict enough to judge requests by. */
#ifndef CH_UTIL_URL_PARTS_H
#define CH_UTIL_URL_PARTS_H

#include "util/base.h"

/* The strings last until the program ends. Any user, password and query are left out. */
typedef struct ch_url_parts {
    const char *host; /* in lower case */
    const char *path; /* without a final slash */
    uint32_t port;
    bool secure;
    bool loopback;
} ch_url_parts;

int ch_url_split(const ch_host *host, const char *url, ch_url_parts *parts, ch_error *err);
/* A copy of the first `length` bytes with each %XX decoded. Any other percent sign stays. */
char *ch_percent_decode(const char *text, size_t length);

#endif
