/* Builds bwrap's arguments: namespaces, the root, and the plan's mounts. */
#include "command.h"

#include "common/engine/live.h"
#include "common/sandbox/etc.h"
#include "descriptors.h"
#include "image.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/mman.h>

enum {
    /* bwrap reads the whole table of mounts after each one, and takes at most 9,000 arguments.
     * With more nested mounts than this, the program `remount` makes them instead. */
    MOST_NESTED_MOUNTS = 40
};

static void add_isolation(ch_strvec *argv)
{
    ch_strvec_push(argv, "--unshare-all", "--unshare-user", "--cap-drop", "ALL",
                   "--die-with-parent", "--as-pid-1", "--hostname", CH_SANDBOX_HOSTNAME, "--chdir",
                   "/", "--seccomp");
    ch_strvec_pushf(argv, "%d", FD_FILTER);
}

static void add_file(ch_strvec *argv, const char *how, int fd, const char *path)
{
    ch_strvec_push(argv, how);
    ch_strvec_pushf(argv, "%d", fd);
    ch_strvec_push(argv, path);
}

static void add_skeleton(const struct system *system, ch_strvec *argv)
{
    ch_strvec_push(argv, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/run",
                   "--symlink", "../run", "/var/run", "--symlink", "../tmp", "/var/tmp",
                   "--symlink", "../proc/self/mounts", "/etc/mtab");
    add_file(argv, "--file", FD_HOSTS, "/etc/hosts");
    add_file(argv, "--file", FD_RESOLVER, "/etc/resolv.conf");
    add_file(argv, "--file", FD_NAME_SERVICES, "/etc/nsswitch.conf");
    /* The list holds pairs: a symlink's target, and then its path. */
    for (size_t i = 0; i < system->links.count; i += 2)
        ch_strvec_push(argv, "--symlink", system->links.items[i], system->links.items[i + 1]);
}

/* When root starts the sandbox, it owns these files, and could change or inspect the whole machine
 * through them without any capability. So they are made read-only or empty. */
static void add_root_precautions(ch_strvec *argv)
{
    ch_strvec_push(argv, "--ro-bind", "/proc/sys", "/proc/sys");
    CH_EACH_STRING (path, CH_LIST("/proc/acpi", "/proc/asound", "/proc/bus", "/proc/driver",
                                  "/proc/dynamic_debug", "/proc/fs", "/proc/irq", "/proc/scsi",
                                  "/proc/sysrq-trigger"))
        ch_strvec_push(argv, "--ro-bind-try", path, path);
    CH_EACH_STRING (path, CH_LIST("/proc/kcore", "/proc/keys", "/proc/kpagecount",
                                  "/proc/kpageflags", "/proc/latency_stats", "/proc/timer_list"))
        if (ch_exists(path))
            ch_strvec_push(argv, "--ro-bind", "/dev/null", path);
}

/* A side plan, which is a small sandbox for a plugin's own work, does not go through contribute().
 * It therefore has no mounts for the system's folders, and this adds them. */
static void add_system_folders(const struct system *system, ch_strvec *argv)
{
    CH_EACH_STRING (path, ch_strvec_list(&system->shown))
        ch_strvec_push(argv, "--ro-bind", path, path);
    CH_EACH_STRING (path, ch_strvec_list(&system->hidden))
        ch_strvec_push(argv, "--tmpfs", path);
}

/* Returns how many mounts are inside another mount. If `nested` is not NULL, those are listed there
 * for the program `remount`, and left out of bwrap's arguments. */
static size_t add_mounts(const ch_host *host, const ch_plan *plan, ch_strvec *argv,
                         ch_strbuf *nested)
{
    const ch_mount *outermost = NULL;
    size_t count = 0;
    CH_EACH (ch_mount, mount, host, plan) {
        bool inside = outermost && ch_path_below(mount->target, outermost->target);
        if (!inside)
            outermost = ch_equal(mount->entry.role, CH_ROLE_SYSTEM) ? NULL : mount;
        count += inside;
        if (inside && nested)
            live_list_mount(nested, mount, outermost);
        else
            ch_strvec_push(argv, mount->access == CH_ACCESS_READ_WRITE ? "--bind" : "--ro-bind",
                           mount->source, mount->target);
    }
    return count;
}

/* Adds what follows the root and the system's folders. */
static void add_plan(const ch_host *host, const ch_plan *plan, ch_strvec *argv, ch_strbuf *nested)
{
    if (geteuid() == 0)
        add_root_precautions(argv);
    CH_AUTO_STRVEC ch_strvec all = {0};
    if (add_mounts(host, plan, &all, NULL) > MOST_NESTED_MOUNTS)
        add_mounts(host, plan, argv, nested);
    else
        ch_strvec_extend(argv, ch_strvec_list(&all));
    ch_strvec_push(argv, "--ro-bind");
    ch_strvec_pushf(argv, "%s/bwrap-enter", host->paths->libexec);
    ch_strvec_push(argv, ENTER_PATH);
}

void command_add_arguments(const ch_host *host, const ch_plan *plan, const struct system *system,
                           ch_strvec *argv, ch_strbuf *nested)
{
    add_isolation(argv);
    add_skeleton(system, argv);
    if (!host->find(plan, ch_mount_kind, CH_ROLE_SYSTEM))
        add_system_folders(system, argv);
    add_plan(host, plan, argv, nested);
    ch_strvec_push(argv, "--remount-ro", "/", "--", ENTER_PATH);
}

/* This comes after the plan's mounts, one of which may be a lasting copy of the image's /etc. */
static int add_network_file(const ch_host *host, const ch_plan *plan, int fd, const char *path,
                            ch_strvec *argv, ch_error *err)
{
    const ch_mount *holder = ch_mount_holding(host, plan, path);
    if (holder && (ch_equal(holder->target, path) || holder->protection != CH_PROTECTION_NONE))
        return 0;
    /* bwrap would follow a symlink that an earlier sandbox left in the mount. */
    if (holder) {
        CH_AUTO_FD int point = ch_open_below(holder->source, ch_path_below(path, holder->target),
                                             O_RDONLY | O_CREAT, 0644, err);
        if (point < 0)
            return ch_fail_within(
                err, "cannot mount at %s; remove the file or symlink that is in the way", path);
    }
    ch_strvec_push(argv, "--perms", "0644");
    add_file(argv, CH_FIRST(ch_image, host, plan)->changes ? "--bind-data" : "--ro-bind-data", fd,
             path);
    return 0;
}

int command_add_image_arguments(const ch_host *host, const ch_plan *plan, const stored_image *image,
                                ch_strvec *argv, ch_strbuf *nested, ch_error *err)
{
    add_isolation(argv);
    if (image_add_root(host, plan, image, argv, err) < 0)
        return -1;
    ch_strvec_push(argv, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run");
    CH_EACH_STRING (shared, CH_LIST("/tmp", "/var/tmp", "/run/lock"))
        ch_strvec_push(argv, "--perms", "1777", "--tmpfs", shared);
    add_plan(host, plan, argv, nested);
    if (add_network_file(host, plan, FD_HOSTS, "/etc/hosts", argv, err) < 0 ||
        add_network_file(host, plan, FD_RESOLVER, "/etc/resolv.conf", argv, err) < 0)
        return -1;
    /* The image's variables take effect only inside: LD_PRELOAD must not reach bwrap itself. */
    ch_strvec_push(argv, "--", ENTER_PATH);
    CH_EACH_STRING (variable, ch_strvec_list(&image->environment))
        ch_strvec_push(argv, "--env", variable);
    return 0;
}

static int open_text(const char *text)
{
    CH_AUTO_FD int fd = memfd_create("copilot_here", MFD_CLOEXEC);
    if (fd < 0 || ch_write_all(fd, text, strlen(text)) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return ch_take_fd(&fd);
}

int command_open_hosts(bool online)
{
    CH_AUTO char *text = etc_hosts(online);
    return open_text(text);
}

int command_open_resolver(bool online)
{
    CH_AUTO char *text = etc_resolver(online);
    return open_text(text);
}

int command_open_name_services(void)
{
    return open_text(ETC_NAME_SERVICES);
}
