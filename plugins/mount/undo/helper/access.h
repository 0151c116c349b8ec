/* Opens files and folders that a sandbox could write, and so may have made unreadable or replaced
 * with symlinks. No symlink is followed. If a mode denies the owner access, it is widened: the
 * owner's permission bits are added for a while. The original mode is first written to a journal in
 * the store, so that it can be restored even if this process is killed. */
#ifndef UNDO_ACCESS_H
#define UNDO_ACCESS_H

#include "util/base.h"

#include <sys/stat.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static inline int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* Sets the store that holds the journal, and restores any modes that a killed process left
 * widened. */
void access_start(const char *store);
/* Restores every mode in the journal, and removes the journal. */
void access_restore_modes(void);

/* The functions below report errors only through errno, and may be called from several threads. */

/* Opens a folder below a root, or with "" the root itself. With `create` it makes missing ones. */
int access_open_folder(const char *root, const char *relative, bool create);
/* Writes a folder's mode to the journal. access_restore_modes() sets that mode, provided that the
 * folder's mode is then `mode | S_IRWXU`. */
int access_record_mode(const char *root, const char *relative, mode_t mode);
/* Sets the folder `name` in `parent` to `mode | S_IRWXU`, until access_restore_modes() sets it to
 * `mode`. `root` and `relative` give the same folder's path, for the journal. */
int access_widen(const char *root, const char *relative, int parent, const char *name, mode_t mode);
/* Opens a regular file for reading, whatever its mode. */
int access_open_file(const char *root, const char *folder, int parent, const char *name);

#endif
