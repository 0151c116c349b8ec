/* The host's end of the stream. To the launcher it looks like a guest that passes no sockets. */
#ifndef CH_CORE_LINK_RELAY_H
#define CH_CORE_LINK_RELAY_H

#include "../guest/mux.h"

/* Gives a non-blocking connection to the host's socket for that gate, or -1. */
typedef int relay_caller(uint32_t gate);

/* Relays between the launcher and the stream, all non-blocking, until either ends. */
enum mux_state relay_run(int launcher, int in, int out, relay_caller *call);

#endif
