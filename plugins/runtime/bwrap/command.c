#include "command.h"

#include "descriptors.h"
#include "util/file.h"
#include "util/text.h"

#include <sys/mman.h>

#define HOSTNAME "copilot-here"
#define ENTER "/.enter"

enum {
    HOST_FILE_LIMIT = 16 << 20
};

static void add_isolation(ch_strvec *argv)
{
    ch_strvec_push(argv, "--unshare-all", "--unshare-user", "--cap-drop", "ALL",
                   "--die-with-parent", "--as-pid-1", "--hostname", HOSTNAME, "--chdir", "/",
                   "--seccomp");
    ch_strvec_pushf(argv, "%d", FD_FILTER);
}

static void add_file(ch_strvec *argv, int fd, const char *path)
{
    ch_strvec_push(argv, "--file");
    ch_strvec_pushf(argv, "%d", fd);
    ch_strvec_push(argv, path);
}

static void add_skeleton(const struct system *system, ch_strvec *argv)
{
    ch_strvec_push(argv, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/run",
                   "--symlink", "../run", "/var/run", "--symlink", "../tmp", "/var/tmp",
                   "--symlink", "../proc/self/mounts", "/etc/mtab");
    add_file(argv, FD_HOSTS, "/etc/hosts");
    add_file(argv, FD_RESOLVER, "/etc/resolv.conf");
    add_file(argv, FD_NAME_SERVICES, "/etc/nsswitch.conf");
    for (size_t i = 0; i < system->links.count; i += 2)
        ch_strvec_push(argv, "--symlink", system->links.items[i], system->links.items[i + 1]);
}

/* Root owns these, and needs no capability to change the whole machine through them. */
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

/* No plugin contributes to a side plan, so it comes without them. */
static void add_system_folders(const struct system *system, ch_strvec *argv)
{
    CH_EACH_STRING (path, ch_strvec_list(&system->shown))
        ch_strvec_push(argv, "--ro-bind", path, path);
    CH_EACH_STRING (path, ch_strvec_list(&system->hidden))
        ch_strvec_push(argv, "--tmpfs", path);
}

void command_add_arguments(const ch_host *host, const ch_plan *plan, const struct system *system,
                           ch_strvec *argv)
{
    add_isolation(argv);
    add_skeleton(system, argv);
    if (geteuid() == 0)
        add_root_precautions(argv);
    if (!host->find(plan, ch_mount_kind, CH_ROLE_SYSTEM))
        add_system_folders(system, argv);
    CH_EACH (ch_mount, mount, host, plan)
        ch_strvec_push(argv, mount->access == CH_ACCESS_READ_WRITE ? "--bind" : "--ro-bind",
                       mount->source, mount->target);
    ch_strvec_push(argv, "--ro-bind");
    ch_strvec_pushf(argv, "%s/bwrap-enter", host->paths->libexec);
    ch_strvec_push(argv, ENTER, "--remount-ro", "/", "--", ENTER);
}

void command_add_environment(const struct system *system, ch_strvec *env)
{
    CH_AUTO char *path = system_search_path(system);
    ch_strvec_pushf(env, "PATH=%s", path);
    ch_strvec_push(env, "LANG=C.UTF-8");
    CH_EACH_STRING (name, CH_LIST("LANG", "LC_ALL", "LC_CTYPE", "TZ"))
        if (ch_getenv(name))
            ch_strvec_pushf(env, "%s=%s", name, ch_getenv(name));
}

static int open_text(const char *text)
{
    CH_AUTO_FD int fd = memfd_create("copilot_here", MFD_CLOEXEC);
    if (fd < 0 || ch_write_all(fd, text, strlen(text)) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return ch_take_fd(&fd);
}

/* A file of the host's that cannot be read only means fewer names. */
static void add_host_file(const char *path, ch_strbuf *text)
{
    ch_error ignored;
    (void)ch_read_file(path, HOST_FILE_LIMIT, text, &ignored);
}

int command_open_hosts(bool online)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_puts(&text, "127.0.0.1 localhost " HOSTNAME "\n::1 localhost\n");
    if (online)
        add_host_file("/etc/hosts", &text);
    return open_text(text.data);
}

int command_open_resolver(bool online)
{
    CH_AUTO_STRBUF ch_strbuf original = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRVEC ch_strvec lines = {0};
    if (online) {
        ch_strbuf_puts(&text, "nameserver " SANDBOX_RESOLVER "\n");
        add_host_file("/etc/resolv.conf", &original);
    }
    ch_strvec_split(&lines, original.data, "\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        CH_EACH_STRING (keyword, CH_LIST("search", "domain", "options"))
            if (ch_skip_prefix(line, keyword))
                ch_strbuf_printf(&text, "%s\n", line);
    return open_text(ch_strbuf_text(&text));
}

int command_open_name_services(void)
{
    return open_text("passwd: files\ngroup: files\nhosts: files dns\n");
}
