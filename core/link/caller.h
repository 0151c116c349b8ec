/*
 * Neither seccomp nor Landlock can limit which Unix sockets a process connects to, and among the
 * user's is the engine's. So the relay makes no socket at all. A child of its own calls the gates,
 * and is told nothing but their numbers.
 */
#ifndef CH_CORE_LINK_CALLER_H
#define CH_CORE_LINK_CALLER_H

#include "util/base.h"

/* Starts that child, which ends when this process does. On Linux, this process can then neither
 * make nor connect a socket. */
int caller_start(ch_error *err);
/* Gives a connection to the socket of that number in the current folder, or -1. */
int caller_call(uint32_t gate);

#endif
