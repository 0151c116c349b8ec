/*
 * remount NAMESPACE SOURCE DEVICE:INODE TARGET DEVICE:INODE
 *
 * Binds SOURCE, read-only, on TARGET in a running sandbox's mount namespace. Neither path may lead
 * through a link, and each must be the very file that the launcher saw, so nothing that the
 * sandbox has moved or swapped can turn the mount elsewhere. Static, to run in any image.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef AT_RECURSIVE
#define AT_RECURSIVE 0x8000
#endif

static int require(long result, const char *what)
{
    if (result >= 0)
        return (int)result;
    (void)fprintf(stderr, "%s: %s\n", what,
                  errno == ENOSYS ? "this needs Linux 5.12 or later" : strerror(errno));
    exit(EXIT_FAILURE);
}

static int open_exactly(const char *path, const char *identity)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    int fd = require(syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how), path);
    struct stat facts;
    char found[64];
    require(fstat(fd, &facts), path);
    (void)snprintf(found, sizeof found, "%ju:%ju", (uintmax_t)facts.st_dev,
                   (uintmax_t)facts.st_ino);
    if (strcmp(found, identity) != 0) {
        (void)fprintf(stderr, "%s is not the file that the host has there\n", path);
        exit(EXIT_FAILURE);
    }
    return fd;
}

/* An ordinary user may copy mounts only in a namespace of their own, so make one from the host's.
 */
static void gain_rights_over(int sandbox)
{
    struct stat theirs, ours;
    int owner = require(ioctl(sandbox, NS_GET_USERNS), "cannot find the sandbox's owner");
    require(fstat(owner, &theirs), "cannot find the sandbox's owner");
    require(stat("/proc/self/ns/user", &ours), "/proc/self/ns/user");
    if (theirs.st_ino == ours.st_ino || geteuid() == 0)
        return;
    require(setns(owner, CLONE_NEWUSER), "cannot join the sandbox's user namespace");
    require(unshare(CLONE_NEWNS), "cannot make a mount namespace");
}

static int copy_read_only(int source)
{
    int whole = AT_EMPTY_PATH | AT_RECURSIVE;
    int tree = require(syscall(SYS_open_tree, source, "", OPEN_TREE_CLONE | whole),
                       "cannot copy the mount");
    struct mount_attr change = {.attr_set =
                                    MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
                                .propagation = MS_PRIVATE};
    require(syscall(SYS_mount_setattr, tree, "", whole, &change, sizeof change),
            "cannot make the mount read-only");
    return tree;
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        (void)fputs("usage: remount NAMESPACE SOURCE DEVICE:INODE TARGET DEVICE:INODE\n", stderr);
        return EXIT_FAILURE;
    }
    int sandbox = require(open(argv[1], O_RDONLY | O_CLOEXEC), argv[1]);
    gain_rights_over(sandbox);
    int tree = copy_read_only(open_exactly(argv[2], argv[3]));
    require(setns(sandbox, CLONE_NEWNS), "cannot enter the sandbox");
    require(syscall(SYS_move_mount, tree, "", open_exactly(argv[4], argv[5]), "",
                    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
            "cannot mount");
    return EXIT_SUCCESS;
}
