/* Parses SANDBOX_FLAGS, the variable that holds extra flags for `docker run` or `podman run`. */
#ifndef CH_ENGINE_FLAGS_H
#define CH_ENGINE_FLAGS_H

#include "util/base.h"

/* Flags for variables, networks and limits become the plan's entries of those kinds, so that they
 * work on every runtime that can enforce them. The others become ch_engine_flag entries. */
int engine_flags_add(const ch_host *host, ch_plan *plan, const char *flags, ch_error *err);

#endif
