/* What a project's sandboxes keep between runs: package caches, and folders of their own. */
#ifndef TOOLCHAIN_CACHES_H
#define TOOLCHAIN_CACHES_H

#include "util/base.h"

#define ROLE_TOOLCHAIN "toolchain"

/* Holds the caches of every project. */
const char *caches_root(const ch_host *host);
/* Call it when the other mounts are known: a cache that the user mounts is left to that mount. */
int caches_add(const ch_host *host, ch_plan *plan, ch_error *err);
int caches_prepare(const ch_host *host, const ch_plan *plan, ch_error *err);

int private_check(const ch_host *host, const char *path, ch_error *err);
int private_add(const ch_host *host, ch_plan *plan, ch_error *err);

#endif
