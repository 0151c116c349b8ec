/* Where things are, on the host and in a sandbox. */
#ifndef CH_CORE_PATHS_H
#define CH_CORE_PATHS_H

#include "util/base.h"

#define LOCAL_FOLDER ".copilot_here"

extern ch_paths paths;

/* Fills in `paths`, and takes the project's folders off our PATH. */
int paths_find(ch_error *err);

/* The folder where the program was started. A named sandbox makes its own the current one. */
const char *paths_started_in(void);

/* The user's configuration folders: that of XDG_CONFIG_HOME, if it is set, then ~/.config. */
const char *const *paths_config_homes(void);
const char *paths_users_plugins(void);
/* The top of the folder's work tree, or else the folder. */
const char *paths_project_of(const char *folder);
/* The top of the repository's main work tree, which is the same for all of its work trees. */
const char *paths_repository_of(const char *folder);
/* Whether a resolved path is in the project. A sandbox can write there, so the host must not run or
 * load code from it. */
bool paths_in_project(const char *path);
/* Where a resolved host path appears in a sandbox, with or without --same-path. */
const char *paths_in_sandbox(const char *path, bool same_path);
/* For messages: relative to the current folder or to the home, where it lies below them. */
const char *paths_short(const char *path);

#endif
