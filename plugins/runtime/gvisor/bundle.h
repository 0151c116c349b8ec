/* The OCI bundle that runsc runs. */
#ifndef CH_GVISOR_BUNDLE_H
#define CH_GVISOR_BUNDLE_H

#include "common/kernel/tree.h"

#define BUNDLE_ENTER "/.start/enter" /* gvisor-enter, in the sandbox */
/* A folder in tree->folder, where each top-level mount is bound again under its index. runsc gets
 * these paths as sources, because with paths below the root it would follow the image's symlinks on
 * the host. */
#define BUNDLE_SOURCES "sources"

/* Writes config.json in the tree's folder. `targets` are the top-level mounts. */
int bundle_write(const struct tree *tree, const ch_strvec *targets, ch_error *err);

#endif
