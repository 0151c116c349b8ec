#ifndef CH_EXTRA_H
#define CH_EXTRA_H

#include "mount/extra/spec.h"

#define MOUNTS_FILE "mounts.conf"

/* The spec's host path, absolute: as written, and with its links resolved. */
char *extra_written_path(const ch_host *host, const mount_spec *spec, const char *base);
char *extra_resolved_path(const ch_host *host, const mount_spec *spec, const char *base);
/* Where a file's relative paths start. */
const char *extra_base_of(const ch_host *host, const ch_source *source);
/* Holds a global mount to the place where it led when it was saved or first used. */
int extra_check_destination(const ch_host *host, const mount_spec *spec, bool renew, ch_error *err);

/* Asks whether the path may be mounted though it is `what`. Unattended, the answer is no. */
int danger_confirm(const ch_host *host, const char *path, const char *what, ch_error *err);
/* Does that for each of the user's mounts that would undo the sandbox. */
int danger_check_plan(const ch_host *host, ch_plan *plan, ch_error *err);

/* The operation `prepare`: adds a line to the banner for symlinks that lead nowhere inside. */
int dangling_note_symlinks(const ch_host *host, ch_plan *plan, ch_error *err);

typedef int saved_command(const ch_host *host, const ch_option *option, const char *argument,
                          ch_error *err);
saved_command saved_list, saved_add, saved_remove;

#endif
