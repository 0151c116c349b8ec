/* Lets pnpm use one node_modules both on the host and in the sandbox. */
#ifndef TOOLCHAIN_PNPM_H
#define TOOLCHAIN_PNPM_H

#include "util/base.h"

/* Below the sandbox's home. */
#define PNPM_STORE ".local/share/pnpm/store"

int pnpm_add(const ch_host *host, ch_plan *plan, ch_error *err);
/* Call it after the caches are prepared. */
int pnpm_prepare(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
