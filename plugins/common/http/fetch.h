/* Sends an HTTP request that the program makes itself, and does not relay, to a Unix socket. */
#ifndef CH_HTTP_FETCH_H
#define CH_HTTP_FETCH_H

#include "common/http/message.h"

#include <event2/event.h>

/* Gets the response with its whole body, or NULL and the cause. Both are valid only during the
 * call. */
typedef void http_fetched(const http_message *response, const char *failure, void *data);

typedef struct http_fetch_request {
    const char *socket; /* the path of a Unix socket */
    const char *method;
    const char *target;
    const char *json; /* the body, or NULL */
    size_t limit;     /* of the response's body */
    int seconds;
} http_fetch_request;

/* Calls `then` exactly once, from a later event and never from inside this call. */
void http_fetch(struct event_base *base, const http_fetch_request *request, http_fetched *then,
                void *data);

#endif
