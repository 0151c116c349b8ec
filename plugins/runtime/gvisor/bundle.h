/* The OCI bundle that runsc runs. */
#ifndef CH_GVISOR_BUNDLE_H
#define CH_GVISOR_BUNDLE_H

#include "common/kernel/tree.h"

#define BUNDLE_ENTER "/.start/enter" /* gvisor-enter, in the sandbox */
/* In the tree's folder. It shows each mount that lies in no other again, named by its index. runsc
 * would follow an image's symlinks on the host if it were given paths in the root. */
#define BUNDLE_SOURCES "sources"

/* Writes config.json in the tree's folder. `targets` are the mounts that lie in no other. */
int bundle_write(const struct tree *tree, const ch_strvec *targets, ch_error *err);

#endif
