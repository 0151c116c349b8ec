/* The parts of the plugin for the user's extra mounts: --mount and its relatives, and
 * mounts.conf. */
#ifndef CH_EXTRA_H
#define CH_EXTRA_H

#include "mount/extra/spec.h"

#define MOUNTS_FILE "mounts.conf"

/* Both return the spec's host path as an absolute path. The second also resolves its symlinks. */
char *extra_written_path(const ch_host *host, const mount_spec *spec, const char *base);
char *extra_resolved_path(const ch_host *host, const mount_spec *spec, const char *base);
/* The folder that relative paths in this mounts.conf start from. */
const char *extra_base_of(const ch_host *host, const ch_source *source);
/* Checks that a mount in the global mounts.conf still resolves to the same path as when it was
 * saved or first used. A change needs the user's approval, unless `renew` is true. */
int extra_check_destination(const ch_host *host, const mount_spec *spec, bool renew, ch_error *err);

/* Asks the user whether to mount a path that exposes `what`. Fails if nobody can be asked. */
int danger_confirm(const ch_host *host, const char *path, const char *what, ch_error *err);
/* Calls danger_confirm() for each of the user's mounts that would defeat the sandbox. */
int danger_check_plan(const ch_host *host, ch_plan *plan, ch_error *err);

/* The plugin's `prepare` step: warns in the banner about symlinks that are broken in the
 * sandbox. */
int dangling_note_symlinks(const ch_host *host, ch_plan *plan, ch_error *err);

typedef int saved_command(const ch_host *host, const ch_option *option, const char *argument,
                          ch_error *err);
saved_command saved_list, saved_add, saved_remove;

#endif
