/*
 * Reaching into folders that a sandbox has shaped. No symlink is followed. Where a mode keeps the
 * owner out, it is widened for a while; the right mode is first written to a journal in the store,
 * so that it comes back even after a kill.
 */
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

/* Also puts back the modes that a killed process left widened. */
void access_start(const char *store);
/* Puts back all widened modes. */
void access_finish(void);

/* The rest set errno only, and may be called from several threads. */

/* Opens a folder below a root, or with "" the root itself. With `create` it makes missing ones. */
int access_open_folder(const char *root, const char *relative, bool create);
/* Promises that the folder gets this mode from access_finish(), if by then it still has this mode
 * with all of the owner's rights added. */
int access_promise_mode(const char *root, const char *relative, mode_t mode);
/* Gives the owner all rights to a folder of this mode, which is `name` in `parent`. */
int access_widen(const char *root, const char *relative, int parent, const char *name, mode_t mode);
/* Opens a regular file for reading, whatever its mode. */
int access_open_file(const char *root, const char *folder, int parent, const char *name);

#endif
