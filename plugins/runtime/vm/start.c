/*
 * vm-start FOLDER root|user VIRTIOFSD QEMU [ARG...]
 *
 * Runs virtiofsd on the sandbox's tree and QEMU in a tree of its own, and relays the standard
 * streams. With "root", the user's files belong to root in the machine. See common/kernel/layout.h.
 * It ends by _exit(), since a leak checker cannot work in the first process of a PID namespace.
 */
#include "common/kernel/start.h"

#include "common/kernel/layout.h"
#include "common/kernel/setup.h"
#include "frames.h"
#include "machine.h"
#include "util/confine.h"
#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

typedef int preparation(const char *folder, ch_error *err);

/* virtiofsd needs capabilities in our user namespace to confine itself, and then drops them. */
static int pass_capabilities_on(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) < 0)
        return -1;
    for (size_t i = 0; i < CH_COUNT(sets); i++)
        sets[i].inheritable = sets[i].permitted;
    if (syscall(SYS_capset, &header, sets) < 0)
        return -1;
    /* Raise every capability. The call fails with EINVAL after the last one. */
    for (int number = 0; prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0) == 0; number++)
        continue;
    return errno == EINVAL ? 0 : -1;
}

/* The virtiofsd of QEMU 7 stops if it cannot drop its supplementary groups, which an ordinary
 * user's namespace forbids. They are the user's own, so the call may simply do nothing. */
static int prepare_file_server(CH_UNUSED const char *folder, ch_error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool done = pass_capabilities_on() == 0 && filter &&
                seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(setgroups), 0) == 0 &&
                seccomp_load(filter) == 0;
    seccomp_release(filter);
    return done ? 0 : ch_fail_errno(err, "cannot prepare for virtiofsd");
}

/* QEMU sees the system's programs, the kernel and no other process. It adds a seccomp filter. */
static int prepare_qemu(const char *folder, ch_error *err)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWPID) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return ch_fail_errno(err, "cannot make namespaces for QEMU");
    CH_AUTO char *root = start_mount_tree(folder, MACHINE_QEMU_TREE, err);
    if (!root)
        return -1;
    if (chdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return ch_fail_errno(err, "cannot enter %s", root);
    return setup_no_privileges(err) < 0 ? -1 : setup_no_capabilities(err);
}

/* Forks a child that calls `prepare`, starts the program, and exits when the program does. */
static int spawn_prepared(preparation *prepare, const char *folder, ch_process process,
                          ch_error *err)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid < 0 ? ch_fail_errno(err, "cannot start a process") : 0;
    process.in = CH_FD(open("/dev/null", O_RDONLY | O_CLOEXEC));
    process.out = process.err = CH_FD(STDERR_FILENO);
    if (prepare(folder, err) < 0 || ch_spawn(&process, &pid, err) < 0)
        _exit(start_failed(err));
    close_range(0, ~0U, 0);
    _exit(ch_wait(pid));
}

/* Starts virtiofsd. Returns a connection to it, or -1. The socket is unlinked at once, so nothing
 * else can connect. */
static int start_file_server(const char *folder, const char *program, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(folder, "virtiofsd.sock");
    if (strpbrk(folder, ",\\"))
        return ch_fail(err,
                       "virtiofsd cannot serve a path with a comma or backslash, as %s has; set "
                       "XDG_STATE_HOME to another folder",
                       folder);
    CH_AUTO char *source = ch_format("source=%s/" LAYOUT_SANDBOX_TREE "/" LAYOUT_ROOT, folder);
    CH_AUTO_FD int listener = ch_unix_listen(path, err);
    CH_AUTO_FD int connection = listener < 0 ? -1 : ch_unix_connect(path, err);
    (void)unlink(path);
    /* Both the virtiofsd of QEMU 7 and its successor in Rust take these options. */
    ch_process process = {.argv = CH_LIST(program, "--fd=3", "--rlimit-nofile=0", "-o", source,
                                          "-o", "cache=auto,announce_submounts,log_level=err"),
                          .more = &listener,
                          .more_count = 1};
    if (connection < 0 || spawn_prepared(prepare_file_server, folder, process, err) < 0)
        return -1;
    return ch_take_fd(&connection);
}

static void on_child_end(CH_UNUSED int number)
{
    static const char message[] = "QEMU or virtiofsd has stopped\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(START_FAILED);
}

static int start_machine(const char *const *argv, int *input, int *output, ch_error *err)
{
    const char *folder = argv[1];
    bool root = ch_equal(argv[2], "root");
    int inputs[2], outputs[2];
    CH_AUTO_FD int stream = start_namespaces(folder, root ? 0 : getuid(), root ? 0 : getgid(), err);
    CH_AUTO_FD int files = stream < 0 ? -1 : start_file_server(folder, argv[3], err);
    if (files < 0 || ch_socket_pair(SOCK_STREAM, inputs, err) < 0 ||
        ch_socket_pair(SOCK_STREAM, outputs, err) < 0)
        return -1;
    *input = inputs[0];
    *output = outputs[0];
    CH_AUTO_FD int qemu_input = inputs[1];
    CH_AUTO_FD int qemu_output = outputs[1];
    const int more[] = {files, stream, qemu_input, qemu_output};
    _Static_assert(MACHINE_FILES + CH_COUNT(more) == MACHINE_OUTPUT + 1, "see machine.h");
    ch_process process = {.argv = argv + 4, .more = more, .more_count = CH_COUNT(more)};
    return spawn_prepared(prepare_qemu, folder, process, err);
}

static void *relay_input(void *port)
{
    while (frame_forward(STDIN_FILENO, FRAME_INPUT, *(int *)port))
        continue;
    return NULL;
}

/* Gives the exit code. A stream that nobody reads any more is closed in the machine too. */
static int relay_output(int port)
{
    struct frame frame;
    while (frame_read(port, &frame) && frame.kind != FRAME_INPUT) {
        if (frame.kind == FRAME_EXIT)
            return frame.length == 1 ? (unsigned char)frame.bytes[0] : START_FAILED;
        int fd = frame.kind == FRAME_OUTPUT ? STDOUT_FILENO : START_SANDBOX_ERRORS;
        if (ch_write_all(fd, frame.bytes, frame.length) < 0) {
            frame.length = 0;
            (void)frame_write(port, &frame);
        }
    }
    return START_FAILED;
}

int main(int argc, char **argv)
{
    static int input, output;
    ch_error err;
    pthread_t thread;
    if (argc < 5)
        return START_FAILED;
    (void)signal(SIGPIPE, SIG_IGN);
    if (start_machine((const char *const *)argv, &input, &output, &err) < 0)
        _exit(start_failed(&err));
    /* The guard pauses these children whenever it covers a file again. */
    struct sigaction action = {.sa_handler = on_child_end, .sa_flags = SA_NOCLDSTOP};
    (void)sigaction(SIGCHLD, &action, NULL);
    if (setup_no_capabilities(&err) < 0 || ch_confine(&(ch_confinement){0}, &err) < 0)
        _exit(start_failed(&err));
    if (pthread_create(&thread, NULL, relay_input, &input) != 0)
        _exit(START_FAILED);
    _exit(relay_output(output));
}
