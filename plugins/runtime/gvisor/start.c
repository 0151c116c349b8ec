/*
 * gvisor-start FOLDER RUNSC [ARG...]
 *
 * Runs runsc as root of new namespaces that hold the sandbox's tree. It gets the sandbox's standard
 * error as descriptor 3, and the link's stream as 4. See common/kernel/layout.h.
 */
#include "common/kernel/start.h"

#include "bundle.h"
#include "common/engine/mount_list.h"
#include "common/kernel/inside.h"
#include "common/kernel/layout.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"

#include <sys/mount.h>

/* See BUNDLE_SOURCES. These are shared mounts too, so what is mounted later shows in them. */
static int mount_sources(const char *folder, ch_error *err)
{
    CH_AUTO char *tree = ch_path_join(folder, LAYOUT_SANDBOX_TREE);
    CH_AUTO_STRVEC ch_strvec targets = {0};
    if (chdir(tree) < 0 || mkdir(BUNDLE_SOURCES, 0700) < 0)
        return ch_fail_errno(err, "cannot prepare %s", tree);
    CH_AUTO_FD int root = open(LAYOUT_ROOT, O_PATH | O_CLOEXEC);
    if (inside_read_strings(LAYOUT_SKELETON LAYOUT_TARGETS, &targets, err) < 0)
        return -1;
    for (size_t i = 0; i < targets.count; i++) {
        CH_AUTO_FD int fd = mount_open_in_root(root, targets.items[i]);
        CH_AUTO char *source = ch_format("/proc/self/fd/%d", fd);
        CH_AUTO char *point = ch_format(BUNDLE_SOURCES "/%zu", i);
        if (fd < 0 ||
            (ch_is_folder(source) ? mkdir(point, 0700) : mknod(point, S_IFREG | 0600, 0)) < 0 ||
            mount(source, point, NULL, MS_BIND | MS_REC, NULL) < 0)
            return ch_fail_errno(err, "cannot prepare the mount %s", targets.items[i]);
    }
    return 0;
}

int main(int argc, char **argv)
{
    ch_error err;
    if (argc < 3)
        return START_FAILED;
    int stream = start_namespaces(argv[1], 0, 0, &err);
    ch_process runsc = {.argv = (const char *const *)argv + 2,
                        .in = CH_FD(STDIN_FILENO),
                        .out = CH_FD(STDOUT_FILENO),
                        .err = CH_FD(STDERR_FILENO),
                        .more = (int[]){START_SANDBOX_ERRORS, stream},
                        .more_count = 2};
    pid_t pid;
    if (stream < 0 || mount_sources(argv[1], &err) < 0 || ch_spawn(&runsc, &pid, &err) < 0)
        _exit(start_failed(&err));
    close(stream);
    /* Not exit(): a leak checker cannot work in the first process of a PID namespace. */
    _exit(ch_wait(pid));
}
