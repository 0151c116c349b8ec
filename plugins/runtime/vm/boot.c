/* Runs inside the virtual machine: loads modules, mounts the root, and sets up the network. */
#include "boot.h"

#include "common/kernel/inside.h"
#include "common/kernel/layout.h"
#include "common/kernel/setup.h"
#include "machine.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <glob.h>
#include <net/if.h>
#include <net/route.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#define SHARED "/shared" /* the sandbox's files, from virtiofsd */
#define ROOT "/root"     /* the same, with the machine's own mounts over it */

enum {
    COMPRESSED_MODULE = 4, /* MODULE_INIT_COMPRESSED_FILE, which older headers lack */
    PORT_WAIT_MS = 60000,
};

static int load_modules(ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder("/" MACHINE_MODULES, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join("/" MACHINE_MODULES, name);
        CH_AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (syscall(SYS_finit_module, fd, "", ch_has_suffix(name, ".ko") ? 0 : COMPRESSED_MODULE) <
            0)
            return ch_fail_errno(err, "the kernel cannot load its module %s", name);
    }
    return 0;
}

static int mount_at(const char *target, const char *source, const char *type, unsigned long flags,
                    const char *options, ch_error *err)
{
    if (!ch_exists(target) && ch_make_folders(target, 0755, err) < 0)
        return -1;
    if (mount(source, target, type, flags, options) < 0)
        return ch_fail_errno(err, "cannot mount %s on %s", source, target);
    return 0;
}

static int mount_devices(ch_error *err)
{
    static const char *const links[][2] = {{ROOT "/dev/fd", "/proc/self/fd"},
                                           {ROOT "/dev/stdin", "fd/0"},
                                           {ROOT "/dev/stdout", "fd/1"},
                                           {ROOT "/dev/stderr", "fd/2"}};
    if (mount_at(ROOT "/dev", "devtmpfs", "devtmpfs", MS_NOSUID, NULL, err) < 0 ||
        mount_at(ROOT "/dev/pts", "devpts", "devpts", MS_NOSUID, "ptmxmode=666,mode=620", err) <
            0 ||
        mount_at(ROOT "/dev/shm", "tmpfs", "tmpfs", MS_NOSUID | MS_NODEV, NULL, err) < 0 ||
        mount_at(ROOT "/sys", "sysfs", "sysfs", MS_RDONLY, NULL, err) < 0)
        return -1;
    for (size_t i = 0; i < CH_COUNT(links); i++)
        if (symlink(links[i][1], links[i][0]) < 0)
            return ch_fail_errno(err, "cannot make %s", links[i][0]);
    return 0;
}

/* Binds one of the plan's mounts again, after a tmpfs such as /tmp was mounted over it. */
static int bind_again(const char *target, ch_error *err)
{
    CH_AUTO char *source = ch_format(SHARED "%s", target);
    CH_AUTO char *point = ch_format(ROOT "%s", target);
    if (!ch_is_folder(source) && ch_write_file(point, "", 0644, false, err) < 0)
        return -1;
    return mount_at(point, source, NULL, MS_BIND, NULL, err);
}

/* Lists the plan's mounts by where they really are, since a symlink such as /var/run can lead one
 * into a temporary folder. */
static int read_real_targets(ch_strvec *real, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec targets = {0};
    CH_AUTO_FD int initrd = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (inside_read_strings(SHARED LAYOUT_TARGETS, &targets, err) < 0)
        return -1;
    if (chroot(SHARED) < 0)
        return ch_fail_errno(err, "cannot enter " SHARED);
    CH_EACH_STRING (target, ch_strvec_list(&targets)) {
        CH_AUTO char *path = realpath(target, NULL);
        ch_strvec_push(real, path ? path : target);
    }
    return fchdir(initrd) < 0 || chroot(".") < 0 ? ch_fail_errno(err, "cannot leave " SHARED) : 0;
}

static int mount_temporary_folders(ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec targets = {0};
    if (read_real_targets(&targets, err) < 0)
        return -1;
    CH_EACH_STRING (folder, LAYOUT_TEMPORARY_FOLDERS) {
        CH_AUTO char *point = ch_format(ROOT "%s", folder);
        if (mount_at(point, "tmpfs", "tmpfs", MS_NOSUID | MS_NODEV, NULL, err) < 0)
            return -1;
        CH_EACH_STRING (target, ch_strvec_list(&targets))
            if (ch_path_below(target, folder) && bind_again(target, err) < 0)
                return -1;
    }
    return 0;
}

int boot_files(ch_error *err)
{
    if (load_modules(err) < 0)
        return -1;
    if (mount_at(SHARED, MACHINE_FILES_TAG, "virtiofs", MS_NOSUID | MS_NODEV, NULL, err) < 0)
        return ch_fail_adding(
            err,
            "; the kernel needs virtiofs, built in or among the modules that vm.modules names");
    if (mount_at(ROOT, SHARED, NULL, MS_BIND, NULL, err) < 0 || mount_devices(err) < 0 ||
        mount_temporary_folders(err) < 0)
        return -1;
    if (chdir(ROOT) < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        return ch_fail_errno(err, "cannot enter the sandbox's files");
    return setup_proc(err);
}

static struct sockaddr address_of(const char *text)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
    } address = {.four = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(text)}};
    return address.any;
}

static int configure_interface(ch_error *err)
{
    struct ifreq address = {.ifr_name = "eth0", .ifr_addr = address_of(MACHINE_ADDRESS)};
    struct ifreq mask = {.ifr_name = "eth0", .ifr_netmask = address_of(MACHINE_NETMASK)};
    struct rtentry route = {.rt_dst = address_of("0.0.0.0"),
                            .rt_genmask = address_of("0.0.0.0"),
                            .rt_gateway = address_of(MACHINE_GATEWAY),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    CH_AUTO_FD int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (setup_interface("eth0", err) < 0)
        return -1;
    if (ioctl(fd, SIOCSIFADDR, &address) < 0 || ioctl(fd, SIOCSIFNETMASK, &mask) < 0 ||
        ioctl(fd, SIOCADDRT, &route) < 0)
        return ch_fail_errno(err, "cannot set up the machine's network");
    return 0;
}

int boot_network(bool online, ch_error *err)
{
    /* As in a container, a gate may have a port below 1024. */
    CH_AUTO_FD int lowest =
        open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
    if (write(lowest, "0", 1) != 1 ||
        sethostname(CH_SANDBOX_HOSTNAME, strlen(CH_SANDBOX_HOSTNAME)) < 0)
        return ch_fail_errno(err, "cannot set up the machine's network");
    if (setup_interface("lo", err) < 0)
        return -1;
    return online ? configure_interface(err) : 0;
}

/* The driver announces a port, and then the host's connection to it, some time after it loads. */
int boot_open_port(int number, ch_error *err)
{
    CH_AUTO char *pattern = ch_format("/dev/vport*p%d", number);
    CH_AUTO_FD int fd = -1;
    for (int64_t deadline = ch_now_ms() + PORT_WAIT_MS; ch_now_ms() < deadline; usleep(1000)) {
        glob_t found = {0};
        if (fd < 0 && glob(pattern, 0, NULL, &found) == 0)
            fd = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
        globfree(&found);
        if (fd >= 0 && poll(&(struct pollfd){.fd = fd}, 1, 0) == 0) /* no POLLHUP */
            return ch_take_fd(&fd);
    }
    return ch_fail(err, "the serial port %d did not appear; the kernel needs virtio_console",
                   number);
}
