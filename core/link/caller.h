/*
 * Neither seccomp nor Landlock can limit which Unix sockets a process connects to, and the user's
 * sockets include the container engine's. So stream-relay is forbidden to create sockets at all. A
 * child process connects to the gates for it, and accepts nothing from it but a gate's number.
 */
#ifndef CH_CORE_LINK_CALLER_H
#define CH_CORE_LINK_CALLER_H

#include "util/base.h"

/* Starts that child, which ends when this process does. On Linux, this process can then neither
 * make nor connect a socket. */
int caller_start(ch_error *err);
/* Returns a connection to the socket in the current folder that is named `gate`, or -1. */
int caller_call(uint32_t gate);

#endif
