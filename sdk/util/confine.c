#include "util/confine.h"

#ifdef __linux__
#include "util/path.h"
#include "util/strvec.h"
#include "util/text.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* LeakSanitizer traces the process at exit, and reports need /proc and the program's files. */
#ifdef __has_feature
#define SANITIZED __has_feature(address_sanitizer)
#elif defined(__SANITIZE_ADDRESS__)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

/* Rights that older kernel headers lack. */
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_TRUNCATE (1ULL << 14)

#define READ_ACCESS (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define FILE_ACCESS (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE)

static int allow_paths(int ruleset, const char *const *paths, uint64_t access, ch_error *err)
{
    CH_EACH_STRING (path, paths) {
        struct stat status;
        CH_AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
        if (fd < 0 || fstat(fd, &status) < 0)
            continue;
        struct landlock_path_beneath_attr rule = {
            .allowed_access = S_ISDIR(status.st_mode) ? access : access & FILE_ACCESS,
            .parent_fd = fd};
        if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
            return ch_fail_errno(err, "cannot keep access to %s", path);
    }
    return 0;
}

/* A build with sanitizers must still be able to write its reports and read debug symbols. */
static int allow_reports(int ruleset, uint64_t all, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec options = {0}, folders = {0};
    CH_EACH_STRING (name, CH_LIST("ASAN_OPTIONS", "UBSAN_OPTIONS"))
        ch_strvec_split(&options, ch_getenv(name) ? ch_getenv(name) : "", ":");
    CH_EACH_STRING (option, ch_strvec_list(&options))
        if (ch_skip_prefix(option, "log_path=/"))
            ch_strvec_adopt(&folders, ch_path_parent(strchr(option, '/')));
    if (allow_paths(ruleset, ch_strvec_list(&folders), all, err) < 0)
        return -1;
    return allow_paths(ruleset, CH_LIST("/proc", "/usr"), READ_ACCESS, err);
}

static int limit_files(const ch_confinement *allowed, ch_error *err)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return 0;
    /* ACCESS_REFER - 1 is the mask of all the rights in Landlock's first version. */
    uint64_t all = (ACCESS_REFER - 1) | (version >= 2 ? ACCESS_REFER : 0) |
                   (version >= 3 ? ACCESS_TRUNCATE : 0);
    struct landlock_ruleset_attr handled = {.handled_access_fs = all};
    CH_AUTO_FD int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return ch_fail_errno(err, "cannot make a Landlock rule set");
    if (allow_paths(ruleset, allowed->readable, READ_ACCESS, err) < 0 ||
        allow_paths(ruleset, allowed->writable, all & ~LANDLOCK_ACCESS_FS_EXECUTE, err) < 0)
        return -1;
    if (SANITIZED && allow_reports(ruleset, all, err) < 0)
        return -1;
    if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return ch_fail_errno(err, "cannot apply Landlock");
    return 0;
}

/* By name, so that a call which this architecture or libseccomp lacks is skipped. */
static const char *const forbidden_calls[] = {"execve",
                                              "execveat",
                                              "process_vm_readv",
                                              "process_vm_writev",
                                              "pidfd_getfd",
                                              "mount",
                                              "umount2",
                                              "pivot_root",
                                              "chroot",
                                              "open_tree",
                                              "move_mount",
                                              "fsopen",
                                              "fspick",
                                              "mount_setattr",
                                              "setns",
                                              "unshare",
                                              "bpf",
                                              "perf_event_open",
                                              "userfaultfd",
                                              "io_uring_setup",
                                              "keyctl",
                                              "add_key",
                                              "request_key",
                                              "open_by_handle_at",
                                              "init_module",
                                              "finit_module",
                                              "delete_module",
                                              "kexec_load",
                                              "kexec_file_load",
                                              "reboot",
                                              "swapon",
                                              "swapoff",
                                              NULL};

static int forbid(scmp_filter_ctx filter, const char *name, int code, const struct scmp_arg_cmp *is)
{
    int call = seccomp_syscall_resolve_name(name);
    return call < 0 ? 0 : seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(code), call, !!is, is);
}

static int add_rules(scmp_filter_ctx filter, bool network)
{
    int failed = SANITIZED ? 0 : forbid(filter, "ptrace", EPERM, NULL);
    CH_EACH_STRING (name, forbidden_calls)
        failed |= forbid(filter, name, EPERM, NULL);
    /* A seccomp filter cannot read the flags of clone3(). ENOSYS makes the C library use clone(),
     * whose flags it can read. */
    failed |= forbid(filter, "clone3", ENOSYS, NULL);
    failed |=
        forbid(filter, "clone", EPERM, &SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    failed |= forbid(filter, "ioctl", EPERM, &SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    if (!network)
        failed |= forbid(filter, "socket", EACCES, &SCMP_A0(SCMP_CMP_NE, AF_UNIX, 0));
    return failed;
}

static int limit_calls(const ch_confinement *allowed, ch_error *err)
{
    /* This tests for seccomp filters: a kernel that has them fails with EFAULT on a NULL filter. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno != EFAULT)
        return 0;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool failed = !filter || add_rules(filter, allowed->network) != 0 || seccomp_load(filter) != 0;
    seccomp_release(filter);
    return failed ? ch_fail(err, "cannot apply the seccomp filter") : 0;
}

int ch_confine(const ch_confinement *allowed, ch_error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        (!SANITIZED && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0))
        return ch_fail_errno(err, "cannot give up privileges");
    return limit_files(allowed, err) < 0 ? -1 : limit_calls(allowed, err);
}

#else
#include <sys/resource.h>

int ch_confine(CH_UNUSED const ch_confinement *allowed, ch_error *err)
{
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
        return ch_fail_errno(err, "cannot turn core dumps off");
    return 0;
}
#endif
