/* Who is at the other end of the monitor's socket. */
#ifndef CH_CORE_PEER_H
#define CH_CORE_PEER_H

#include "util/base.h"

/*
 * Whether it is a process of our user that is in no sandbox. The socket lies in a folder that no
 * sandbox is given, but a sandbox runs as our user, so this holds even if one does see it.
 */
bool peer_is_users_own(int fd);

#endif
