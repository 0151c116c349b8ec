/* Changing a sandbox that runs on this kernel, whichever runtime made it. */
#ifndef CH_ENGINE_LIVE_H
#define CH_ENGINE_LIVE_H

#include "util/strbuf.h"
#include "util/strvec.h"

/* The processes that we stopped, parents first. Start it as {0}. */
struct paused {
    pid_t *pids;
    size_t count;
};

/* Stops the guest and all its descendants, or lets them go on. It needs no cgroup and no engine, so
 * it takes hold at once. */
int live_pause(struct paused *paused, pid_t guest, bool pause, ch_error *err);
void paused_free(struct paused *paused);

/* The runtime's `cover_all`, where the user is root or owns the sandbox's namespaces. */
int live_cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *const *mounts,
               ch_error *err);
/* The same, where the sandbox's files are the folder `root` in the mount namespace of `pid`. */
int live_cover_below(const ch_host *host, const ch_plan *plan, pid_t pid, const char *root,
                     const ch_mount *const *mounts, ch_error *err);

/* Returns the outermost mount of a frozen plan that contains this one, which may be the mount
 * itself. Mounts with the role CH_ROLE_SYSTEM do not count. */
const ch_mount *live_outermost(const ch_host *host, const ch_plan *plan, const ch_mount *mount);
/* These two add to a list in the format of mount_list.h: a mount that is made before the command
 * starts, and one that is made again later, whose source the program will find at `source`. */
void live_list_mount(ch_strbuf *list, const ch_mount *mount, const ch_mount *outermost);
int live_list_cover(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                    const char *source, ch_strbuf *list, ch_error *err);
/* Saves the list in the place's folder. Gives its path, or NULL. */
char *live_write_list(const ch_place *place, const char *name, const ch_strbuf *list,
                      ch_error *err);

#endif
