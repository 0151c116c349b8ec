/*
 * The agent store: each agent's npm build, installed once under the user's cache folder.
 *
 *     agents/AGENT/held                 the version to stay at, if the user asked for one
 *     agents/AGENT/PLATFORM-ID/         the versions of one build
 *         current                       the version to use; its mtime is the last update check
 *         VERSION/files/                node_modules/ and bin/COMMAND; mounted read-only
 *         VERSION/unpacked[-IMAGE]/     what the agent would unpack at each start; also read-only
 *         VERSION/in-use                each run that uses the version holds a shared lock on this
 */
#ifndef CH_COMMON_STORE_H
#define CH_COMMON_STORE_H

#include "common/store/platform.h"
#include "util/strvec.h"

/* Where a sandbox sees a version's two folders. */
#define STORE_SANDBOX_FILES CH_SANDBOX_SHARE "/agent"
#define STORE_SANDBOX_UNPACKED CH_SANDBOX_SHARE "/agent-unpacked"
/* Node.js's compile cache, in the unpacked folder. */
#define STORE_COMPILED "node-compile-cache"

typedef struct store_package {
    const char *agent;
    const char *name; /* in npm */
    const char *command;
    /* Each platform's executable, as a path below node_modules. If all are NULL, the package's own
     * command is used on every platform. */
    const char *builds[PLATFORM_COUNT];
    const char *unpack_variable; /* names the folder where the program unpacks itself */
    const char *unpack_argument; /* makes it do so and exit; NULL for --version */
} store_package;

/* A version that stays in the store until store_release(). Start it as {0}. */
typedef struct store_version {
    const char *name; /* NULL until store_acquire() succeeds */
    const char *folder;
    int lock;
} store_version;

/* Whether the package has a separate executable for each platform. */
bool store_is_native(const store_package *package);

/* Gives 1 and the version that runs should use, 0 if the store has none, or -1. */
int store_acquire(const ch_host *host, const store_package *package, platform_id platform,
                  store_version *version, ch_error *err);
void store_release(store_version *version);

/* Makes `wanted`, a version or an npm tag, the current one, and gives its version. It fetches only
 * what is missing, and removes the versions that nobody uses. */
int store_fill(const ch_host *host, const store_package *package, platform_id platform,
               const char *wanted, const char **version, ch_error *err);

/* Gives the version's unpacked folder, which is made in a sandbox of `image` (NULL for none) the
 * first time. */
int store_unpack(const ch_host *host, const store_package *package, const store_version *version,
                 const ch_image *image, const char **folder, ch_error *err);

/* A held agent stays at one version, and is not updated. store_held() returns that version, or
 * NULL. store_hold() sets it, or ends the hold if `version` is NULL. */
const char *store_held(const ch_host *host, const store_package *package);
int store_hold(const ch_host *host, const store_package *package, const char *version,
               ch_error *err);

/* Whether it is time to check for a newer version. It records the check, so it returns true at most
 * once a day for each build. */
bool store_look_is_due(const ch_host *host, const store_package *package, platform_id platform);

/* The functions below work on the store's layout directly. */
const char *store_root(const ch_host *host);
const char *store_build_folder(const ch_host *host, const store_package *package,
                               platform_id platform);
/* The build's current version, or NULL. */
const char *store_current(const ch_host *host, const char *build_folder);
bool store_is_version(const char *text);
/* Removes each version other than `keep` that no run is using. The caller holds the build's
 * lock. */
void store_prune(const char *build_folder, const char *keep);

#endif
