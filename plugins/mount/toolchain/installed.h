/* The toolchains that the user has installed, for a sandbox that has no image. */
#ifndef TOOLCHAIN_INSTALLED_H
#define TOOLCHAIN_INSTALLED_H

#include "util/base.h"

/* Mounts the toolchains on the user's PATH read-only. Each keeps its host path, since its scripts
 * contain that path. */
int installed_add(const ch_host *host, ch_plan *plan, ch_error *err);

#endif
