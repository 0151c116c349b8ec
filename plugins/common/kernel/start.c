/* Creates the namespaces and mounts the file tree in which a sandbox's own kernel starts. */
#include "start.h"

#include "common/engine/mount_list.h"
#include "layout.h"
#include "setup.h"
#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* Creates the mount point of an outermost mount, and its parents. The image's symlinks are resolved
 * inside the tree, so they cannot lead out of it. */
static int make_mount_point(int root, const char *target, bool folder)
{
    CH_AUTO_FD int existing = mount_open_in_root(root, target);
    if (existing >= 0 || errno != ENOENT)
        return existing < 0 ? -1 : 0;
    CH_AUTO char *above = ch_path_parent(target);
    CH_AUTO_FD int parent =
        make_mount_point(root, above, true) < 0 ? -1 : mount_open_in_root(root, above);
    if (parent < 0)
        return -1;
    return folder ? mkdirat(parent, ch_path_name(target), 0755)
                  : mknodat(parent, ch_path_name(target), S_IFREG | 0644, 0);
}

/* Mounts the root as an overlay of the skeleton and the image. Its writable upper layer only
 * receives mount points. The lower layers are named as /proc/self/fd/N, since their paths could
 * hold the commas and colons that separate an overlay's options. */
static int mount_root(const char *tree, const char *root, ch_error *err)
{
    CH_AUTO char *skeleton_path = ch_path_join(tree, LAYOUT_SKELETON);
    CH_AUTO char *image_path = ch_path_join(tree, LAYOUT_IMAGE);
    CH_AUTO_FD int skeleton = open(skeleton_path, O_PATH | O_CLOEXEC);
    CH_AUTO_FD int image = open(image_path, O_PATH | O_CLOEXEC);
    if (skeleton < 0 || (image < 0 && ch_exists(image_path)) || mkdir(root, 0755) < 0 ||
        mount("tmpfs", root, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0 || chdir(root) < 0 ||
        mkdir("upper", 0755) < 0 || mkdir("work", 0700) < 0)
        return ch_fail_errno(err, "cannot prepare %s", root);
    CH_AUTO_STRBUF ch_strbuf options = {0};
    ch_strbuf_printf(&options, "userxattr,upperdir=upper,workdir=work,lowerdir=/proc/self/fd/%d",
                     skeleton);
    if (image >= 0)
        ch_strbuf_printf(&options, ":/proc/self/fd/%d", image);
    if (mount("overlay", root, "overlay", MS_NOSUID | MS_NODEV, options.data) < 0 || chdir("/") < 0)
        return ch_fail_errno(err, "cannot mount an overlay, which needs Linux 5.12 or later");
    return 0;
}

static int make_mounts(const char *tree, const char *root_path, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(tree, LAYOUT_MOUNTS);
    CH_AUTO_FD int root = open(root_path, O_PATH | O_CLOEXEC);
    struct mount_list list;
    if (mount_list_open(path, &list, err) < 0)
        return -1;
    for (const char *fields[MOUNT_FIELDS]; mount_list_next(&list, fields);) {
        if (!*fields[MOUNT_REST] &&
            make_mount_point(root, fields[MOUNT_BASE], ch_is_folder(fields[MOUNT_SOURCE])) < 0)
            return ch_fail_errno(err, "cannot make the mount point %s", fields[MOUNT_BASE]);
        int copy = mount_copy_source(fields, err);
        if (copy < 0 || mount_attach(copy, root, fields, err) < 0)
            return -1;
    }
    return 0;
}

char *start_mount_tree(const char *folder, const char *name, ch_error *err)
{
    CH_AUTO char *tree = ch_path_join(folder, name);
    CH_AUTO char *root = ch_path_join(tree, LAYOUT_ROOT);
    if (mount_root(tree, root, err) < 0 || make_mounts(tree, root, err) < 0)
        return NULL;
    if (mount(NULL, root, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) == 0)
        return CH_TAKE(root);
    (void)ch_fail_errno(err, "cannot make %s read-only", root);
    return NULL;
}

/* Returns in the child alone. The parent notes the child's PID, and exits with its code. */
static int fork_first_process(const char *folder, ch_error *err)
{
    int ends[2];
    if (ch_pipe(ends, err) < 0)
        return -1;
    CH_AUTO_FD int reading = ends[0];
    CH_AUTO_FD int writing = ends[1];
    pid_t child = fork();
    if (child < 0)
        return ch_fail_errno(err, "cannot start a process");
    if (child == 0) {
        ch_close(&writing);
        /* The read below proves that the parent was alive when it wrote its byte; if it died before
         * that, the read sees the end of the pipe. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return read(reading, &(char){0}, 1) == 1
                   ? 0
                   : ch_fail(err, "the parent process ended while the sandbox was starting");
    }
    char text[32];
    int length = snprintf(text, sizeof text, "%d", child);
    if (ch_write_below(folder, LAYOUT_PID, text, (size_t)length, 0600, false, err) < 0 ||
        write(writing, "", 1) != 1)
        _exit(start_failed(err));
    close_range(START_SANDBOX_ERRORS, ~0U, 0);
    _exit(ch_wait(child));
}

/* A file server holds a descriptor for each file that the sandbox has looked at. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int start_namespaces(const char *folder, uid_t uid, gid_t gid, ch_error *err)
{
    char byte = 0;
    CH_AUTO_FD int stream = -1;
    close_range(START_SANDBOX_ERRORS, ~0U, CLOSE_RANGE_CLOEXEC);
    raise_descriptor_limit();
    if (ch_receive_with_fd(FD_FIRST_OWN, &byte, 1, &stream) != 1 || stream < 0)
        return ch_fail(err, "the start program did not receive its connection to copilot_here");
    if (setup_user_namespace(uid, gid, err) < 0)
        return -1;
    if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return ch_fail_errno(err, "cannot make namespaces");
    if (fork_first_process(folder, err) < 0 || setup_proc(err) < 0 ||
        setup_interface("lo", err) < 0)
        return -1;
    CH_AUTO char *root = start_mount_tree(folder, LAYOUT_SANDBOX_TREE, err);
    if (!root)
        return -1;
    if (mount(NULL, root, NULL, MS_REC | MS_SHARED, NULL) < 0)
        return ch_fail_errno(err, "cannot share the mounts in %s", root);
    if (write(FD_CONTROL, &byte, 1) != 1 || read(FD_CONTROL, &byte, 1) != 1)
        return ch_fail(err, "sandbox-supervisor ended while the sandbox was starting");
    return ch_take_fd(&stream);
}

int start_failed(const ch_error *err)
{
    (void)fprintf(stderr, "%s\n", err->message);
    return START_FAILED;
}
