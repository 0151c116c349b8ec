/* The commands of copy-peer. Each gives its exit code. */
#ifndef CH_COPY_PEER_H
#define CH_COPY_PEER_H

/* A heartbeat file in the volume. `serve` creates it every second, and `keep` removes it to see
 * whether it comes back. */
#define IN_USE_FILE "in-use"
#define MARK_SUFFIX ".mark"

/* peer_serve.c. Answers the frames on standard input, until that ends. */
int peer_serve(void);

#endif
