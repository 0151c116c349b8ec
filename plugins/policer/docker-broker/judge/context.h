/*
 * A build's context, which is a tar archive, as it streams to the engine. The engine is told of a
 * Dockerfile with a random name, which is added only at the end and only once it has been judged.
 * So however else the engine reads the archive, it can build nothing but that.
 */
#ifndef CH_BROKER_CONTEXT_H
#define CH_BROKER_CONTEXT_H

#include "review.h"

struct context;

/* Changes the review's query. The review must outlast the context. */
struct context *context_new(struct review *review);
/* Takes a piece of the body, or an empty one at its end, and adds what the engine may be sent. */
int context_feed(struct context *context, const char *bytes, size_t length, ch_strbuf *out);
void context_free(struct context *context);

#endif
