/*
 * Copies bytes both ways between pairs of non-blocking sockets. It reads a socket only when the
 * other one has taken everything so far, and passes on a half-close. The caller does the polling.
 */
#ifndef CH_UTIL_COPIER_H
#define CH_UTIL_COPIER_H

#include "util/strbuf.h"

#include <poll.h>

/* A socket, and the bytes that come from it. */
struct ch_copier_side {
    int fd;
    ch_strbuf held; /* read, and not yet taken by the other side */
    bool ended;     /* there is nothing more to read */
    bool failed;    /* it ended with an error, such as a reset */
    bool done;      /* there is nothing more to pass on */
};

/* Start it as {0}. */
typedef struct ch_copier {
    struct ch_copier_side (*pairs)[2];
    size_t count;
    bool pass_resets; /* otherwise a reset arrives as an ordinary end */
    bool draining;    /* a pair is closed once all from its first socket has been passed on */
} ch_copier;

/* Takes both descriptors, and `early`: bytes that were already read from the first, or NULL. */
void ch_copier_add(ch_copier *copier, int first, int second, ch_strbuf *early);
/* Fills in two pollfd entries for each pair. */
void ch_copier_waits(const ch_copier *copier, struct pollfd *waits);
/* Acts on those entries after poll(), and closes finished pairs. Add no pair in between. */
void ch_copier_serve(ch_copier *copier, const struct pollfd *waits);
void ch_copier_free(ch_copier *copier);

#endif
