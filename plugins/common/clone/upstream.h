/* The branch.NAME.* settings of a clone, such as its upstream. They start as the project's, and
 * safe changes to them are copied back. */
#ifndef CH_CLONE_UPSTREAM_H
#define CH_CLONE_UPSTREAM_H

#include "common/clone/store.h"
#include "common/git/config.h"

/* Appends the settings that a new clone's branch starts with, and records them. */
int upstream_start(const branch *item, const git_repository *repository, const git_config *project,
                   ch_strbuf *text, ch_error *err);
/* Copies the settings of the clone's branch `name` back to the project, which must already have its
 * commit `tip`. `pushed` is the commit that the clone last saw on the upstream, or NULL. */
int upstream_take_back(const ch_host *host, const branch *item, const char *name, const char *tip,
                       const char *pushed, ch_error *err);

#endif
