/*
 * gvisor-enter: the first program inside gVisor. It is linked statically.
 *
 * Rootless runsc knows the user only as root, and shows the user's files as root's. A user
 * namespace inside gVisor gives the process and the files the user's real IDs again.
 */
#include "common/kernel/inside.h"
#include "common/kernel/setup.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    FD_ERRORS = 3,
    FD_STREAM,
    FAILED = 125,
};

/* runsc 20240729 answers EBADF when asked for a symlink's extended attributes, and `ls -l` then
 * complains of every symlink. "Not supported" is an answer that programs expect. */
static void refuse_symlink_attributes(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_lgetxattr, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    (void)prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){CH_COUNT(steps), steps});
}

static int drop_privileges(ch_error *err)
{
    uid_t uid;
    gid_t gid;
    if (inside_read_user(&uid, &gid, err) < 0 || setup_user_namespace(uid, gid, err) < 0 ||
        setup_no_privileges(err) < 0)
        return -1;
    refuse_symlink_attributes();
    return setup_no_capabilities(err);
}

int main(void)
{
    ch_error err;
    fcntl(FD_ERRORS, F_SETFD, FD_CLOEXEC);
    fcntl(FD_STREAM, F_SETFD, FD_CLOEXEC);
    pid_t guest = inside_start((int[]){STDIN_FILENO, STDOUT_FILENO, FD_ERRORS}, FD_STREAM,
                               drop_privileges, &err);
    if (guest < 0) {
        (void)fprintf(stderr, "%s\n", err.message);
        return FAILED;
    }
    close(FD_STREAM);
    return inside_wait(guest);
}
