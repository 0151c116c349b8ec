/* Sets up a user namespace, /proc and a network interface, and drops privileges. */
#include "setup.h"

#include "util/file.h"

#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int write_setting(const char *path, const char *text)
{
    CH_AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : ch_write_all(fd, text, strlen(text));
}

int setup_user_namespace(uid_t uid, gid_t gid, ch_error *err)
{
    CH_AUTO char *users = ch_format("%lu %lu 1\n", (unsigned long)uid, (unsigned long)geteuid());
    CH_AUTO char *groups = ch_format("%lu %lu 1\n", (unsigned long)gid, (unsigned long)getegid());
    /* gVisor has no file setgroups. */
    if (unshare(CLONE_NEWUSER) < 0 ||
        (write_setting("/proc/self/setgroups", "deny") < 0 && errno != ENOENT) ||
        write_setting("/proc/self/uid_map", users) < 0 ||
        write_setting("/proc/self/gid_map", groups) < 0)
        return ch_fail_errno(err, "cannot make a user namespace");
    return 0;
}

int setup_proc(ch_error *err)
{
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return ch_fail_errno(err, "cannot mount /proc");
    return 0;
}

int setup_interface(const char *name, ch_error *err)
{
    struct ifreq request = {.ifr_flags = IFF_UP};
    (void)snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    CH_AUTO_FD int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
        return ch_fail_errno(err, "cannot bring up the interface %s", name);
    return 0;
}

int setup_no_privileges(ch_error *err)
{
    int capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0)
        capability++;
    /* EINVAL means that there is no capability with that number, so all are gone. */
    if (errno != EINVAL || !capability || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return ch_fail_errno(err, "cannot give up privileges");
    return 0;
}

int setup_no_capabilities(ch_error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) < 0
               ? ch_fail_errno(err, "cannot give up capabilities")
               : 0;
}
