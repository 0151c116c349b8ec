/* The tracer that makes sudo's command believe that it is root. */
#ifndef CH_SUDO_TRACER_H
#define CH_SUDO_TRACER_H

#include "util/base.h"

/* From now on this process and its descendants seem to be root. They gain no privilege: a tracer
 * changes the results of some system calls. It exits when the last of these processes has ended. */
int pretend_to_be_root(ch_error *err);

#endif
