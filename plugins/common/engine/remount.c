/*
 * remount NAMESPACE LIST [ROOT]
 *
 * Makes the bind mounts of the file LIST (see mount_list.h) in a running sandbox's mount namespace,
 * below the folder ROOT there. Symlinks are refused and identities are checked, so nothing that the
 * sandbox has moved or swapped can turn a mount elsewhere. It is static, to run in any image.
 */
#include "mount_list.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int require(int result, const char *what)
{
    if (result >= 0)
        return result;
    (void)fprintf(stderr, "%s: %s\n", what, strerror(errno));
    exit(EXIT_FAILURE);
}

/* An ordinary user may clone mounts only in a mount namespace that they own. So join the sandbox's
 * user namespace, and make a copy of the host's mount namespace there. */
static void gain_rights_over(int sandbox)
{
    struct stat theirs, ours;
    int owner = require(ioctl(sandbox, NS_GET_USERNS), "cannot find the sandbox's user namespace");
    require(fstat(owner, &theirs), "cannot find the sandbox's user namespace");
    require(stat("/proc/self/ns/user", &ours), "/proc/self/ns/user");
    if (theirs.st_ino == ours.st_ino || geteuid() == 0)
        return;
    require(setns(owner, CLONE_NEWUSER), "cannot join the sandbox's user namespace");
    require(unshare(CLONE_NEWNS), "cannot make a mount namespace");
}

static int mount_all(int sandbox, struct mount_list *list, const char *root_path, ch_error *err)
{
    int outside = require(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), "/proc/self/ns/mnt");
    require(setns(sandbox, CLONE_NEWNS), "cannot enter the sandbox");
    int root = require(open(root_path, O_PATH | O_CLOEXEC), root_path);
    for (const char *fields[MOUNT_FIELDS]; mount_list_next(list, fields);) {
        require(setns(outside, CLONE_NEWNS), "cannot leave the sandbox");
        int copy = mount_copy_source(fields, err);
        if (copy < 0)
            return -1;
        require(setns(sandbox, CLONE_NEWNS), "cannot enter the sandbox");
        if (mount_attach(copy, root, fields, err) < 0)
            return -1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        (void)fputs("usage: remount NAMESPACE LIST [ROOT]\n", stderr);
        return EXIT_FAILURE;
    }
    ch_error err;
    struct mount_list list;
    int sandbox = require(open(argv[1], O_RDONLY | O_CLOEXEC), argv[1]);
    gain_rights_over(sandbox);
    if (mount_list_open(argv[2], &list, &err) == 0 &&
        mount_all(sandbox, &list, argc == 4 ? argv[3] : "/", &err) == 0)
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "%s\n", err.message);
    return EXIT_FAILURE;
}
