/*
 * Files, read with a limit and written atomically. Where a sandbox can write, use the "below"
 * functions: they start from a trusted folder and follow no symlink under it. Failures keep errno.
 */
#ifndef CH_UTIL_FILE_H
#define CH_UTIL_FILE_H

#include "util/strbuf.h"
#include "util/strvec.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

/* The clock that the kernel uses for file timestamps. It can lag slightly behind CLOCK_REALTIME. */
#ifdef CLOCK_REALTIME_COARSE
#define CH_FILE_CLOCK CLOCK_REALTIME_COARSE
#else
#define CH_FILE_CLOCK CLOCK_REALTIME
#endif

bool ch_exists(const char *path); /* a dangling symlink counts */
bool ch_is_folder(const char *path);

/* Appends all that is left to read. These two set errno only; EFBIG means past the limit. */
int ch_read_all(int fd, size_t limit, ch_strbuf *content);
int ch_write_all(int fd, const void *bytes, size_t length);

/* These give 1 if the file was read, 0 if it does not exist, or -1. Only regular files pass. */
int ch_read_file(const char *path, size_t limit, ch_strbuf *content, ch_error *err);
int ch_read_below(const char *root, const char *relative, size_t limit, ch_strbuf *content,
                  ch_error *err);

/* Opens a path under `root` with open()'s flags, never blocking on a FIFO. O_CREAT also makes the
 * parent folders, and O_CREAT with O_DIRECTORY makes the path itself a folder. Gives the descriptor
 * or -1. */
int ch_open_below(const char *root, const char *relative, int flags, mode_t mode, ch_error *err);

/* Replaces a file by rename, making the folders on the way. An existing file keeps its mode.
 * ch_write_file() follows a symlink. `durable` calls fsync(), so use it for users' data. */
int ch_write_file(const char *path, const char *text, mode_t mode, bool durable, ch_error *err);
int ch_write_below(const char *root, const char *relative, const void *bytes, size_t length,
                   mode_t mode, bool durable, ch_error *err);

/* The first line of a settings file that is written into the sandbox's home. A named sandbox keeps
 * its home between starts, so replace such a file only while it still starts with this line. */
#define CH_GENERATED_HEADER                                                                        \
    "# Written by copilot_here at each start. Remove this line to keep your own changes.\n"

int ch_make_folders(const char *path, mode_t mode, ch_error *err);
/* Adds the folder's names, sorted. A missing folder is empty. */
int ch_list_folder(const char *path, ch_strvec *names, ch_error *err);
/* Adds the paths of its subfolders, leaving out symlinks. False if the folder itself is a symlink
 * or is unreadable. */
bool ch_list_real_folders(const char *folder, ch_strvec *paths);
/* Removes a file or a whole tree, read-only parts too, following no symlink. A missing one is
 * fine. */
int ch_remove_tree(const char *path, ch_error *err);

/* Opens or makes the file and takes flock() with `operation`. Gives the descriptor that holds the
 * lock, or -1; with LOCK_NB, errno is EWOULDBLOCK if it is taken. */
int ch_lock_file(const char *path, int operation, ch_error *err);

#endif
