/*
 * Where a Unix socket cannot reach into the sandbox, the link runs over one of the engine's
 * streams. This relay is the host's end of that stream. The monitor talks to it as it would to the
 * guest, except that the relay's answers never carry a descriptor.
 */
#ifndef CH_CORE_LINK_RELAY_H
#define CH_CORE_LINK_RELAY_H

#include "../guest/mux.h"

/* Gives a non-blocking connection to the host's socket for that gate, or -1. */
typedef int relay_caller(uint32_t gate);

/* Relays between the socket `monitor` and the stream (`in` and `out`) until either closes. All
 * three descriptors must be non-blocking. */
enum mux_state relay_run(int monitor, int in, int out, relay_caller *call);

#endif
