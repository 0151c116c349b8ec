/* Finds QEMU, virtiofsd, a kernel and its modules, and says what to install. */
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"
#include "vm.h"

#include <glob.h>
#include <sys/utsname.h>

/* Takes a string from malloc, and gives the path with its symlinks resolved, or NULL. */
static const char *keep_existing(const ch_host *host, char *path)
{
    CH_AUTO char *real = path ? realpath(path, NULL) : NULL;
    free(path);
    return real ? host->keep(host, "%s", real) : NULL;
}

static const char *find_virtiofsd(const ch_host *host)
{
    const char *found = keep_existing(host, ch_find_program("virtiofsd"));
    CH_EACH_STRING (
        path, CH_LIST("/usr/libexec/virtiofsd", "/usr/lib/virtiofsd", "/usr/lib/qemu/virtiofsd"))
        found = found ? found : keep_existing(host, ch_copy(path));
    return found;
}

static const char *newest_kernel(const ch_host *host)
{
    glob_t found = {0};
    const char *newest = NULL;
    CH_EACH_STRING (pattern, CH_LIST("/lib/modules/*/vmlinuz", "/boot/vmlinuz-*")) {
        if (!newest && glob(pattern, 0, NULL, &found) == 0)
            CH_EACH_STRING (path, (const char *const *)found.gl_pathv)
                if (!newest || strverscmp(path, newest) > 0)
                    newest = host->keep(host, "%s", path);
        globfree(&found);
        found = (glob_t){0};
    }
    return newest;
}

static const char *setting_path(const ch_host *host, const char *name)
{
    const ch_value *value = host->value(host, name);
    CH_AUTO char *path = value ? ch_path_expand(value->text, host->paths->home,
                                                value->base ? value->base : host->paths->current)
                               : NULL;
    return path ? host->keep(host, "%s", path) : NULL;
}

/* The kernel that runs on the host is the one most likely to be up to date and to work. */
static const char *find_kernel(const ch_host *host)
{
    struct utsname system = {0};
    const char *found = setting_path(host, "vm.kernel");
    (void)uname(&system);
    found = found ? found : keep_existing(host, ch_format("/boot/vmlinuz-%s", system.release));
    found =
        found ? found : keep_existing(host, ch_format("/lib/modules/%s/vmlinuz", system.release));
    return found ? found : newest_kernel(host);
}

/* The modules of boot/vmlinuz-VERSION are in lib/modules/VERSION, or else beside the kernel. */
static const char *find_modules(const ch_host *host, const char *kernel)
{
    CH_AUTO char *real = ch_path_resolve(kernel);
    CH_AUTO char *folder = ch_path_parent(real);
    const char *version = ch_skip_prefix(ch_path_name(real), "vmlinuz-");
    const char *found = setting_path(host, "vm.modules");
    CH_EACH_STRING (lib, CH_LIST("lib", "usr/lib"))
        if (!found && version)
            found = keep_existing(host, ch_format("%s/../%s/modules/%s", folder, lib, version));
    CH_AUTO char *index = ch_path_join(folder, "modules.dep");
    return found || !ch_exists(index) ? found : host->keep(host, "%s", folder);
}

static int check_kvm(const ch_host *host, struct vm_parts *parts, const char **fix, ch_error *err)
{
    CH_AUTO_FD int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    int cause = errno;
    parts->emulated = kvm < 0;
    if (kvm >= 0 || ch_setting_on(host, "vm.emulate"))
        return 0;
    *fix = host->keep(host,
                      "%s, or set vm.emulate = true to emulate the processor, which is very slow",
                      cause == EACCES ? "join the group kvm and log in again"
                                      : "turn on virtualisation in the firmware, or nested "
                                        "virtualisation if this is a virtual machine");
    return ch_fail(err, "KVM cannot be used: /dev/kvm: %s", strerror(cause));
}

int vm_find_parts(const ch_host *host, struct vm_parts *parts, const char **fix, ch_error *err)
{
    *fix = "install the package " VM_QEMU_PACKAGE;
    if (!(parts->qemu = keep_existing(host, ch_find_program(VM_QEMU))))
        return ch_fail(err, VM_QEMU " is not on the PATH");
    *fix = "install the package virtiofsd (on Debian 12, qemu-system-common)";
    if (!(parts->virtiofsd = find_virtiofsd(host)))
        return ch_fail(err, "virtiofsd is not installed");
    *fix = "install a kernel, such as Debian's linux-image-cloud-" HOST_ARCH
           ", or set vm.kernel to one that you can read";
    if (!(parts->kernel = find_kernel(host)))
        return ch_fail(err, "/boot has no kernel for the virtual machine");
    if (access(parts->kernel, R_OK) < 0)
        return ch_fail_errno(err, "cannot read the kernel %s", parts->kernel);
    parts->modules = find_modules(host, parts->kernel);
    return check_kvm(host, parts, fix, err);
}
