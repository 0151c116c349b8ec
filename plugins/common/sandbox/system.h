/* The host's system, as much of it as a sandbox without an image is given. */
#ifndef CH_SANDBOX_SYSTEM_H
#define CH_SANDBOX_SYSTEM_H

#include "util/strvec.h"

/* Start it as {0}. */
struct system {
    ch_strvec shown;  /* mounted read-only at the same path */
    ch_strvec hidden; /* the user's own folders, where they lie in one of those */
    ch_strvec links;  /* symlinks, in pairs: the target, then the symlink's path */
};

/* Fills in the lists from the host's file system, unless that has been done. */
void system_survey(struct system *system, const ch_paths *paths);
/* The folders of the user's PATH that the sandbox has, and then the usual ones. */
char *system_search_path(const struct system *system);
/* The whole of the sandbox's environment, before the guest adds the plan's. */
void system_add_environment(const struct system *system, ch_strvec *env);
/* Adds the system's folders to the plan, with the role CH_ROLE_SYSTEM. */
int system_add_mounts(const ch_host *host, ch_plan *plan, const struct system *system,
                      ch_error *err);
void system_free(struct system *system);

#endif
