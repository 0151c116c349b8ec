/* The host's system, as much of it as a sandbox without an image is given. */
#ifndef CH_BWRAP_SYSTEM_H
#define CH_BWRAP_SYSTEM_H

#include "util/strvec.h"

/* Start it as {0}. */
struct system {
    ch_strvec shown;  /* mounted read-only at the same path */
    ch_strvec hidden; /* the user's own folders, where they lie in one of those */
    ch_strvec links;  /* in pairs: where it leads, and the link */
};

/* Looks at the host, unless that has been done. */
void system_survey(struct system *system, const ch_paths *paths);
/* The folders of the user's PATH that the sandbox has, and then the usual ones. */
char *system_search_path(const struct system *system);
void system_free(struct system *system);

#endif
