/*
 * A library that wrapper.sh preloads into git inside the sandbox.
 *
 * Git changes its config by renaming config.lock over it, and no file can be renamed over a mount.
 * The mounted file is a private copy, whose first line says where the same file is writable. So
 * when that rename fails, the new text is written there. This grants nothing: the sandbox could
 * write there by itself.
 *
 * It must load with any C library, so it links none, and calls only syscall().
 */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "config-writer.h"

long syscall(long number, ...);
__attribute__((visibility("default"))) int rename(const char *from, const char *to);

static char text[CONFIG_COPY_LIMIT];

static long read_file(const char *path)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    long length = syscall(SYS_read, fd, text, sizeof text);
    syscall(SYS_close, fd);
    return length < (long)sizeof text ? length : -1;
}

static long open_writable_copy(long length)
{
    static const char mark[] = CONFIG_COPY_MARK;
    long end = 0;
    for (; mark[end]; end++)
        if (end == length || text[end] != mark[end])
            return -1;
    while (end < length && text[end] != '\n')
        end++;
    if (end == length)
        return -1;
    text[end] = '\0';
    long fd = syscall(SYS_openat, AT_FDCWD, text + sizeof mark - 1, O_WRONLY | O_CLOEXEC);
    text[end] = '\n';
    return fd;
}

/* One write covers all of the old text, so that another git never reads a mix of the two. */
static int write_copy(const char *lock)
{
    long length = read_file(lock);
    long fd = length < 0 ? -1 : open_writable_copy(length);
    if (fd < 0)
        return -1;
    long old = syscall(SYS_lseek, fd, 0L, 2 /* SEEK_END */);
    long padded = length;
    for (; padded < old && padded < (long)sizeof text; padded++)
        ((volatile char *)text)[padded] = '\n'; /* volatile, or this would become memset() */
    int whole = syscall(SYS_pwrite64, fd, text, padded, 0L) == padded &&
                syscall(SYS_ftruncate, fd, length) == 0;
    syscall(SYS_close, fd);
    return whole ? (int)syscall(SYS_unlinkat, AT_FDCWD, lock, 0) : -1;
}

int rename(const char *from, const char *to)
{
#ifdef SYS_renameat
    long result = syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
#else
    long result = syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
#endif
    if (result == 0 || errno != EBUSY)
        return (int)result;
    if (write_copy(from) == 0)
        return 0;
    errno = EBUSY;
    return -1;
}
