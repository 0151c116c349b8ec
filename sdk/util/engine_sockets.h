/* Where container engines listen. Whoever reaches such a socket can leave any sandbox. */
#ifndef CH_UTIL_ENGINE_SOCKETS_H
#define CH_UTIL_ENGINE_SOCKETS_H

#include "util/strvec.h"

/* Adds the resolved sockets, and folders of sockets, of the usual engines and of those that the
 * environment names. One in the user's home is added only if it exists. */
void ch_list_engine_sockets(const char *home, ch_strvec *paths);

#endif
