/* Paths as text. Only ch_path_resolve() looks at the file system. */
#ifndef CH_UTIL_PATH_H
#define CH_UTIL_PATH_H

#include "util/base.h"

/* With one slash between them; an empty `rest` adds nothing. */
char *ch_path_join(const char *folder, const char *rest);
/* An absolute path without ".", "..", doubled or final slashes. */
char *ch_path_normalise(const char *path);
/* Makes a user's path absolute: a leading ~ is `home`, and a relative one starts at `base`. */
char *ch_path_expand(const char *path, const char *home, const char *base);
/* Resolves the symlinks in as much of an absolute path as exists. */
char *ch_path_resolve(const char *path);
/* The rest of `path` below `folder`: "" for the folder itself, NULL if it is outside. */
const char *ch_path_below(const char *path, const char *folder);
/* Whether `path` is one of the folders, or below one. */
bool ch_path_in_any(const char *path, const char *const *folders);
/* The parent of an absolute path; that of "/" is "/". */
char *ch_path_parent(const char *path);
const char *ch_path_name(const char *path);

#endif
