/* Reads a list of bind mounts, and makes them with open_tree() and move_mount(). */
#include "mount_list.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef AT_RECURSIVE
#define AT_RECURSIVE 0x8000
#endif

enum {
    OPEN_ATTEMPTS = 100
};

static const char *cause(void)
{
    return errno == ENOSYS   ? "this needs Linux 5.12 or later"
           : errno == ESTALE ? "it is not the file that the host has there"
                             : strerror(errno);
}

static void close_keeping_errno(int fd)
{
    int kept = errno;
    if (fd >= 0)
        close(fd);
    errno = kept;
}

int mount_list_open(const char *path, struct mount_list *list, ch_error *err)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *bytes = fd < 0 || fstat(fd, &status) < 0
                            ? MAP_FAILED
                            : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close_keeping_errno(fd);
    if (bytes == MAP_FAILED)
        return ch_fail(err, "cannot read %s: %s", path, cause());
    *list = (struct mount_list){bytes, bytes + status.st_size};
    return 0;
}

bool mount_list_next(struct mount_list *list, const char *fields[MOUNT_FIELDS])
{
    for (int i = 0; i < MOUNT_FIELDS; i++) {
        const char *last = memchr(list->next, '\0', (size_t)(list->end - list->next));
        if (!last)
            return false;
        fields[i] = list->next;
        list->next = last + 1;
    }
    return true;
}

/* The kernel says EAGAIN if anything on the machine was renamed while it resolved a "..". */
static int open_path(int folder, const char *path, uint64_t resolve)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = resolve};
    for (int attempt = 1;; attempt++) {
        int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || attempt == OPEN_ATTEMPTS)
            return fd;
    }
}

int mount_open_in_root(int root, const char *path)
{
    return open_path(root, path, RESOLVE_IN_ROOT);
}

static bool has_identity(int fd, const char *identity)
{
    struct stat status;
    char found[64] = "";
    if (*identity && fstat(fd, &status) == 0)
        (void)snprintf(found, sizeof found, "%ju:%ju", (uintmax_t)status.st_dev,
                       (uintmax_t)status.st_ino);
    errno = ESTALE;
    return strcmp(found, identity) == 0;
}

int mount_copy_source(const char *const fields[MOUNT_FIELDS], ch_error *err)
{
    const int whole = AT_EMPTY_PATH | AT_RECURSIVE;
    const char *access = fields[MOUNT_ACCESS];
    struct mount_attr change = {.attr_set = MOUNT_ATTR_NOSUID |
                                            (strcmp(access, "device") == 0 ? 0 : MOUNT_ATTR_NODEV) |
                                            (strcmp(access, "rw") == 0 ? 0 : MOUNT_ATTR_RDONLY),
                                .propagation = MS_PRIVATE};
    int source = open_path(AT_FDCWD, fields[MOUNT_SOURCE], RESOLVE_NO_SYMLINKS);
    int copy = -1;
    if (source >= 0 && has_identity(source, fields[MOUNT_SOURCE_ID]))
        copy = (int)syscall(SYS_open_tree, source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole);
    close_keeping_errno(source);
    if (copy >= 0 && syscall(SYS_mount_setattr, copy, "", whole, &change, sizeof change) == 0)
        return copy;
    close_keeping_errno(copy);
    return ch_fail(err, "cannot mount %s: %s", fields[MOUNT_SOURCE], cause());
}

static int open_target(int root, const char *const fields[MOUNT_FIELDS])
{
    int base = mount_open_in_root(root, fields[MOUNT_BASE]);
    if (base < 0 || !*fields[MOUNT_REST])
        return base;
    int target = open_path(base, fields[MOUNT_REST], RESOLVE_NO_SYMLINKS);
    close_keeping_errno(base);
    return target;
}

int mount_attach(int copy, int root, const char *const fields[MOUNT_FIELDS], ch_error *err)
{
    int target = open_target(root, fields);
    /* The target shows the source already if an earlier attempt got as far as this mount. */
    bool done = target >= 0 &&
                (has_identity(target, fields[MOUNT_TARGET_ID]) ||
                 has_identity(target, fields[MOUNT_SOURCE_ID])) &&
                syscall(SYS_move_mount, copy, "", target, "",
                        MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
    close_keeping_errno(target);
    close_keeping_errno(copy);
    if (done)
        return 0;
    return ch_fail(err, "cannot mount at %s/%s: %s", fields[MOUNT_BASE], fields[MOUNT_REST],
                   cause());
}
