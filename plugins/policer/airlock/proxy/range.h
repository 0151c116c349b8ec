/*
 * With Range requests, a sandbox could fetch an echoed secret in pieces too short to recognise. So
 * the origin is asked for a margin on both sides, which is searched and then cut off again.
 */
#ifndef AIRLOCK_RANGE_H
#define AIRLOCK_RANGE_H

#include "common/http/message.h"

/* Start it as {0}. */
typedef struct byte_range {
    bool widened; /* the request's Range was given margins */
    uint64_t margin;
    /* What the client asked for. With `from_end`, `last` is the count of bytes. */
    uint64_t first, last;
    bool from_end;
    /* Bytes of the response's body that are still to be dropped, and then to be passed on. */
    uint64_t skip, keep;
} byte_range;

/* Widens a request's Range. A Range of several parts is removed, as a server may ignore it too. */
void range_widen(byte_range *range, size_t margin, http_message *request);
/* Changes the headers of a 206 response to the range that the client asked for. Returns 206, or
 * else the status to refuse with. */
int range_narrow(byte_range *range, http_message *response);
/* Removes the margins from the next piece of that response's body. */
void range_trim(byte_range *range, http_buffer *piece);

#endif
