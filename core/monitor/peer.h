/* Who is at the other end of the monitor's socket. */
#ifndef CH_CORE_PEER_H
#define CH_CORE_PEER_H

#include "util/base.h"

/*
 * Whether it is a process of our user that is in no sandbox. The socket lies in a folder that no
 * sandbox is given, and this check is a second defence. The UID alone is not enough, since a
 * sandbox runs as our user.
 */
bool peer_is_users_own(int fd);

#endif
