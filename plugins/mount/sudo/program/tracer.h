#ifndef CH_SUDO_TRACER_H
#define CH_SUDO_TRACER_H

#include "util/base.h"

/* From now on this process and all that it starts seem to be root. They gain no privilege: a
 * tracer changes the answers to some system calls, and ends after the last of them. */
int pretend_to_be_root(ch_error *err);

#endif
