/* The tools in ~/.local/bin, for a sandbox that has no image. */
#ifndef TOOLCHAIN_LOCAL_BIN_H
#define TOOLCHAIN_LOCAL_BIN_H

#include "util/strvec.h"

/* The parts of ~/.local/bin to mount. The user's own scripts there may contain tokens, so only
 * known programs and the tools that uv, pipx and Poetry installed are listed. Initialise it with
 * {0}. */
typedef struct local_bin {
    ch_strvec shown;    /* files and folders to mount, resolved */
    ch_strvec symlinks; /* pairs of a path in the folder and what it leads to */
} local_bin;

void local_bin_list(const ch_host *host, const char *folder, local_bin *found);
void local_bin_free(local_bin *found);

#endif
