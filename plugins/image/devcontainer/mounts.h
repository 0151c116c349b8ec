/* The "mounts" and "forwardPorts" of devcontainer.json. */
#ifndef CH_DEVCONTAINER_MOUNTS_H
#define CH_DEVCONTAINER_MOUNTS_H

#include "config.h"

/* Adds a line for each mount and port, for the approval. */
int mounts_describe(const ch_host *host, const struct config *config, ch_strbuf *lines,
                    ch_error *err);
int mounts_add(const ch_host *host, ch_plan *plan, const struct config *config, ch_error *err);
/* Makes the folders that stand for volumes. */
int mounts_make_volumes(const ch_host *host, const ch_plan *plan, ch_error *err);

#endif
