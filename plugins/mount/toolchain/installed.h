/* The toolchains that the user has installed, for a sandbox that has no image. */
#ifndef TOOLCHAIN_INSTALLED_H
#define TOOLCHAIN_INSTALLED_H

#include "util/base.h"

/* Mounts those on the PATH read-only, where they are on the host: their scripts name that path. */
int installed_add(const ch_host *host, ch_plan *plan, ch_error *err);

#endif
