/* Copies bytes from one descriptor to another, a step at a time, inside a poll() loop. */
#ifndef CH_GUEST_PUMP_H
#define CH_GUEST_PUMP_H

#include "util/base.h"

#include <poll.h>

enum {
    PUMP_SIZE = 64 << 10
};

/* Fill in the first three fields. A pump whose `from` is -1 has nothing more to read. */
struct pump {
    int from, to;
    size_t write_limit; /* bytes per write, so that a blocking `to` cannot stall; 0 is no limit */
    size_t start, end;
    char bytes[PUMP_SIZE];
};

enum pump_event {
    PUMP_WAITING,
    PUMP_READ,    /* new bytes lie from `start` to `end` */
    PUMP_ENDED,   /* `from` has no more, and all was written */
    PUMP_REFUSED, /* `to` takes no more, and what was waiting is dropped */
};

static inline bool pump_is_empty(const struct pump *pump)
{
    return pump->start == pump->end;
}

/* What to poll for. */
struct pollfd pump_wait(const struct pump *pump);
/* Does one read or one write, when that poll has fired. It closes nothing. */
enum pump_event pump_step(struct pump *pump);

#endif
