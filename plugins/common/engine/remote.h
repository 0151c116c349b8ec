/* An engine on another machine, which gets copies of the mounts. */
#ifndef CH_ENGINE_REMOTE_H
#define CH_ENGINE_REMOTE_H

#include "util/base.h"

/* Part of the engine's state. */
struct engine_remote {
    const char *address;         /* of a saved connection, which is then not the endpoint */
    const char *identity;        /* the SSH key for the address, or NULL */
    bool looked_up;              /* the saved connections have been searched */
    bool probed, shares_folders; /* the second is known once the first is set */
    /* Where the engine's machine has the volume that was opened last, and the store. */
    const char *volume, *store;
};

extern const ch_setting engine_settings[];

/* ---- remote.c ---- */

bool engine_needs_copies(const ch_host *host);
/* If the engine is reached over SSH, makes all calls of the CLI share one connection. The CLI must
 * have been located. */
void engine_share_connection(const ch_host *host);

/* ---- shared_folders.c ---- */

/* The answer is cached. A dry run starts no container, and without a cached answer gives false. */
bool engine_shares_our_folders(const ch_host *host);
void engine_forget_shared_folders(const ch_host *host);

/* ---- peer_image.c ---- */

/* In the peer's image. */
#define PEER_PROGRAM "/copy-peer"
#define PEER_VOLUME "/volume"
#define PEER_STORE PEER_VOLUME "/" CH_VOLUME_STORE

/* Runs the program with these words, in a container with these flags. If the engine lacks the
 * image, that is first made in the folder `scratch`. */
int engine_run_peer(const ch_host *host, const char *program, const char *scratch,
                    const char *const *flags, const char *const *words, ch_error *err);

/* ---- volume.c ---- */

int engine_open_volume(const ch_host *host, const ch_plan *plan, const ch_volume *volume,
                       ch_error *err);
int engine_serve_volume(const ch_host *host, const ch_place *place, const ch_volume *volume, int fd,
                        int errors, pid_t *pid, ch_error *err);
int engine_find_volume(const ch_host *host, const ch_place *place, ch_error *err);
int engine_close_volume(const ch_host *host, const ch_place *place, ch_error *err);
int engine_remove_volume(const ch_host *host, const ch_place *place, const char *project,
                         ch_error *err);
/* The path on the engine's machine of a mount's copy. */
char *engine_copy_path(const ch_host *host, const ch_mount *mount);

#endif
