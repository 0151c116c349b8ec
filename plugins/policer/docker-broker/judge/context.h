/*
 * Filters a build's context, which is a tar archive, as it streams to the engine. The engine is
 * told to use a Dockerfile with a random name. The broker appends that file at the end, once it has
 * checked the real Dockerfile. So even if the engine parses the archive differently from us, it can
 * build only the checked file.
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
