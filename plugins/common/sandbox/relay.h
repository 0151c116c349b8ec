/*
 * Relays the sandbox's standard streams through pipes, so that it never holds the user's own
 * descriptors. Through /proc it could reopen a file or pipe in the other direction, and it could
 * read from a terminal or change its settings.
 */
#ifndef CH_SANDBOX_RELAY_H
#define CH_SANDBOX_RELAY_H

#include "util/base.h"

#include <pthread.h>

struct relay_channel {
    int from, to; /* -1 if the stream needs no channel of its own */
    bool running;
    pthread_t thread;
};

struct relay {
    int inside[3]; /* the sandbox's ends */
    struct relay_channel channels[3];
};

int relay_open(struct relay *relay, ch_error *err);
/* Closes our copies of the sandbox's ends, and starts to copy. */
int relay_start(struct relay *relay, ch_error *err);
/* Waits until all that the sandbox wrote has been passed on. */
void relay_drain(struct relay *relay);

#endif
