/* What a project's sandboxes keep between runs: package caches, and private folders. A private
 * folder (--mount-private) is the sandbox's own version of a folder such as node_modules. */
#ifndef TOOLCHAIN_CACHES_H
#define TOOLCHAIN_CACHES_H

#include "util/base.h"

#define ROLE_TOOLCHAIN "toolchain"

/* The host folder that holds every project's caches. */
const char *caches_root(const ch_host *host);
/* Call this after the other mounts are added, since it skips a cache that the user has mounted. */
int caches_add(const ch_host *host, ch_plan *plan, ch_error *err);
int caches_prepare(const ch_host *host, const ch_plan *plan, ch_error *err);

int private_check(const ch_host *host, const char *path, ch_error *err);
int private_add(const ch_host *host, ch_plan *plan, ch_error *err);

#endif
