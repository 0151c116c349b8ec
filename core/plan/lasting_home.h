/*
 * Copies the files that plugins wrote into a named sandbox's lasting home. Plugins never write
 * there directly, because the sandbox may have left symlinks to the host's files in it. They write
 * into a fresh, empty home.
 */
#ifndef CH_CORE_LASTING_HOME_H
#define CH_CORE_LASTING_HOME_H

#include "util/base.h"

/* Copies what the lasting home does not have, and updates or removes what an earlier start has
 * copied, unless it was changed inside since. `list` is the path of the JSON file that records what
 * was copied. */
int lasting_home_update(const char *fresh, const char *lasting, const char *list, ch_error *err);

#endif
