/* TCP sockets, all non-blocking and close-on-exec. These give the descriptor, or -1 and errno. */
#ifndef CH_UTIL_TCP_H
#define CH_UTIL_TCP_H

#include "util/base.h"

/* Listens on 127.0.0.1. */
int ch_tcp_listen(uint16_t port);
/* Connects to a numeric address or, if that is NULL, to whichever of 127.0.0.1 and ::1 listens.
 * The socket may still be connecting. */
int ch_tcp_dial(const char *address, uint16_t port);
/* Takes a connection from a listening stream socket of any family. */
int ch_accept(int listener);

/* Tries to raise the limit on open files to twice `wanted`. Gives `wanted`, or half of the limit if
 * that is less. */
size_t ch_room_for_sockets(size_t wanted);

/* Whether a failed read or write may be tried again. */
static inline bool ch_would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

#endif
