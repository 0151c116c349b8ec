/* Making the plan's symlinks possible on any runtime, with nothing but mounts and the guest. */
#ifndef CH_CORE_SYMLINKS_H
#define CH_CORE_SYMLINKS_H

#include "util/base.h"

/* A step of freezing. It may add mounts, and writes the guest's list of symlinks to make. */
int symlinks_arrange(ch_plan *plan, ch_error *err);

#endif
