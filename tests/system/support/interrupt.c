/*
 * Preloaded into copilot_here, this makes the undo helper fail at its Nth call that writes. With
 * INTERRUPT=kill:N it and the launcher die there, and with full:N the disk is full from then on.
 * It says "interrupted" on the user's standard error when that happens.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    USERS_STDERR = 4
};

static bool fails(bool needs_space)
{
    static atomic_long calls;
    const char *order = getenv("INTERRUPT");
    if (!order || strcmp(program_invocation_short_name, "undo-helper") != 0)
        return false;
    long left = strtol(strchr(order, ':') + 1, NULL, 10) - ++calls;
    if (left == 0)
        syscall(SYS_write, USERS_STDERR, "interrupted\n", strlen("interrupted\n"));
    if (left <= 0 && order[0] == 'k') {
        kill(getppid(), SIGKILL);
        raise(SIGKILL);
    }
    if (left <= 0 && needs_space)
        errno = ENOSPC;
    return left <= 0 && needs_space;
}

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

ssize_t write(int fd, const void *bytes, size_t length)
{
    return fd > USERS_STDERR && fails(true) ? -1 : REAL(write)(fd, bytes, length);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return fails(true) ? -1 : REAL(renameat)(from_folder, from, to_folder, to);
}

int mkdirat(int folder, const char *name, mode_t mode)
{
    return fails(true) ? -1 : REAL(mkdirat)(folder, name, mode);
}

int link(const char *from, const char *to)
{
    return fails(true) ? -1 : REAL(link)(from, to);
}

int unlinkat(int folder, const char *name, int flags)
{
    return fails(false) ? -1 : REAL(unlinkat)(folder, name, flags);
}

int fchmodat(int folder, const char *name, mode_t mode, int flags)
{
    return fails(false) ? -1 : REAL(fchmodat)(folder, name, mode, flags);
}
