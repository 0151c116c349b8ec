/* Writes the sandbox's seccomp filter to standard output. It runs once, when the plugin is built.
 */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* clang-format off */
static const char *const forbidden[] = {
    /* Namespaces and mounts. */
    "setns", "mount", "umount2", "pivot_root", "chroot", "open_tree", "move_mount", "fsopen",
    "fsconfig", "fsmount", "fspick", "mount_setattr", "open_by_handle_at",
    /* State that is not namespaced: the user's keyrings, the kernel's log, the machine itself. */
    "add_key", "keyctl", "request_key", "syslog", "acct", "quotactl", "quotactl_fd", "swapon",
    "swapoff", "reboot", "kexec_load", "kexec_file_load", "init_module", "finit_module",
    "delete_module", "settimeofday", "clock_settime", "iopl", "ioperm", "vhangup",
    /* Large or old parts of the kernel that development tools do not need. */
    "bpf", "perf_event_open", "userfaultfd", "fanotify_init", "lookup_dcookie", "uselib",
    "modify_ldt", "move_pages", "migrate_pages",
    NULL,
};

/* Libraries fall back to other calls when these seem absent. A filter cannot read clone3's flags,
 * nor see what io_uring is asked to do. */
static const char *const absent[] = {
    "clone3", "io_uring_setup", "io_uring_enter", "io_uring_register", NULL,
};
/* clang-format on */

static void require(int result, const char *what)
{
    if (result < 0) {
        (void)fprintf(stderr, "cannot compile the seccomp filter: %s: %s\n", what,
                      strerror(-result));
        exit(EXIT_FAILURE);
    }
}

static void refuse(scmp_filter_ctx filter, const char *const *names, int cause)
{
    for (; *names; names++)
        require(seccomp_rule_add(filter, SCMP_ACT_ERRNO(cause),
                                 seccomp_syscall_resolve_name(*names), 0),
                *names);
}

static void refuse_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp test, int cause)
{
    require(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(cause),
                                   seccomp_syscall_resolve_name(name), 1, &test),
            name);
}

/* Some families, such as vsock, lead out of a network namespace. */
static void refuse_unusual_sockets(scmp_filter_ctx filter)
{
    for (scmp_datum_t family = 0; family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            refuse_if(filter, "socket", SCMP_A0(SCMP_CMP_EQ, family), EAFNOSUPPORT);
    refuse_if(filter, "socket", SCMP_A0(SCMP_CMP_GT, AF_NETLINK), EAFNOSUPPORT);
}

int main(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    require(filter ? 0 : -ENOMEM, "seccomp_init");
    require(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "other ABIs");
    refuse(filter, forbidden, EPERM);
    refuse(filter, absent, ENOSYS);
    refuse_unusual_sockets(filter);

    /* A new user namespace would bring capabilities back. */
    refuse_if(filter, "clone", SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER), EPERM);
    refuse_if(filter, "unshare", SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER), EPERM);
    /* These inject input into a terminal. The kernel reads only the low 32 bits of the request, so
     * the filter must ignore the others too. */
    refuse_if(filter, "ioctl", SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI), EPERM);
    refuse_if(filter, "ioctl", SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCLINUX), EPERM);

    require(seccomp_export_bpf(filter, STDOUT_FILENO), "seccomp_export_bpf");
    seccomp_release(filter);
    return EXIT_SUCCESS;
}
