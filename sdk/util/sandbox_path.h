/* Which paths a sandbox has for itself, and where it shows the host's. */
#ifndef CH_UTIL_SANDBOX_PATH_H
#define CH_UTIL_SANDBOX_PATH_H

#include "util/base.h"

/* Where a resolved host path belongs without --same-path: below the sandbox's home if it is in the
 * user's `home`, and else below /work. To follow the user's choice, call host->sandbox_path(). */
char *ch_usual_sandbox_path(const char *home, const char *path);

/* Whether the sandbox's own system needs this path, as it does /tmp, /usr/lib or /etc/hosts, so
 * that what the host has there cannot be shown at the same path. */
bool ch_is_system_path(const char *path);

/* Whether no setting may mount anything at this normalised path of the sandbox. */
bool ch_is_reserved_target(const char *target);

/* Whether a path of the sandbox lies in one of the plan's mounts, or below one of its symlinks. The
 * sandbox's own home does not count. */
bool ch_plan_shows(const ch_host *host, const ch_plan *plan, const char *path);

#endif
