/*
 * Plugins write into a fresh home, which no sandbox has touched. A named sandbox's real home may
 * hold anything, symlinks to the host's files included, so those files are copied over from here.
 */
#ifndef CH_CORE_LASTING_HOME_H
#define CH_CORE_LASTING_HOME_H

#include "util/base.h"

/* Copies what the lasting home does not have, and updates or removes what an earlier start has
 * copied, unless it was changed inside since. `list` is the file that tells which those are. */
int lasting_home_update(const char *fresh, const char *lasting, const char *list, ch_error *err);

#endif
