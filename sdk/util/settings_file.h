/* Reading the user's settings for other programs, such as ~/.npmrc or pip.conf. */
#ifndef CH_UTIL_SETTINGS_FILE_H
#define CH_UTIL_SETTINGS_FILE_H

#include "util/strvec.h"

/*
 * Adds the key and then the value of each line "key = value" or "key: value". Sections are passed
 * over, quotes are removed, and an indented line with no such key continues the value before it.
 * `place` may start with ~ or with $NAME. A missing file, or an unset variable, adds nothing.
 */
int ch_read_settings_file(const char *place, ch_strvec *pairs, ch_error *err);

#endif
