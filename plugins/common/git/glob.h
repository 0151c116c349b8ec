/*
 * Patterns for paths, as git has them: "*", "?" and "[...]" stay within one name and match a
 * leading dot, a name of "**" stands for any number of folders, and a backslash quotes.
 */
#ifndef CH_GIT_GLOB_H
#define CH_GIT_GLOB_H

#include "util/base.h"

/* Takes time in proportion to the names in the pattern times those in the path, at worst. */
bool git_glob_match(const char *pattern, const char *path);
bool git_glob_is_pattern(const char *text);
/* A pattern that matches this text alone. */
char *git_glob_quote(const char *text);

#endif
