/* The commands of copy-peer. Each gives its exit code. */
#ifndef CH_COPY_PEER_H
#define CH_COPY_PEER_H

/* In the volume. `serve` makes it again and again, and `keep` removes it. */
#define IN_USE_FILE "in-use"
#define MARK_SUFFIX ".mark"

/* peer_serve.c. Answers the frames on standard input, until that ends. */
int peer_serve(void);

#endif
