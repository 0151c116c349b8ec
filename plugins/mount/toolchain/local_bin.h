/* The tools in ~/.local/bin, for a sandbox that has no image. */
#ifndef TOOLCHAIN_LOCAL_BIN_H
#define TOOLCHAIN_LOCAL_BIN_H

#include "util/strvec.h"

/* What to show of the folder. It may hold the user's own scripts with tokens in them, so only known
 * programs and the tools that uv and pipx installed are listed. Start it as {0}. */
typedef struct local_bin {
    ch_strvec shown;    /* files and folders to mount, resolved */
    ch_strvec symlinks; /* pairs of a path in the folder and what it leads to */
} local_bin;

void local_bin_list(const ch_host *host, const char *folder, local_bin *found);
void local_bin_free(local_bin *found);

#endif
