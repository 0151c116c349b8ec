/* A small runtime on bubblewrap. With CARELESS it claims more than it enforces. */
#include <copilot_here/plugin.h>
#include <unistd.h>

#ifdef CARELESS
#define READ_ONLY_BIND "--bind"
#define MORE CH_CAN_LIMIT_MEMORY
#define NAMESPACES "--unshare-user", "--unshare-pid", "--unshare-net"
#define TMP "/temp"
#define HOSTS "/etc/absent"
#else
#define READ_ONLY_BIND "--ro-bind"
#define MORE 0
#define NAMESPACES "--unshare-all"
#define TMP "/tmp"
#define HOSTS "/etc/hosts"
#endif

static int probe(const ch_host *host, ch_error *err)
{
    (void)host;
    return access("/usr/bin/bwrap", X_OK) == 0 ? 0 : ch_fail(err, "install bubblewrap");
}

static size_t extend(const char **argv, size_t count, const char *const *words)
{
    CH_EACH_STRING (word, words)
        argv[count++] = word;
    return count;
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *how, pid_t *pid,
                  ch_error *err)
{
    const char *argv[1024] = {0};
    size_t count =
        extend(argv, 0,
               CH_LIST("/usr/bin/bwrap", NAMESPACES, "--clearenv", "--cap-drop", "ALL", "--setenv",
                       "PATH", "/usr/bin", "--proc", "/proc", "--dev", "/dev", "--tmpfs", TMP));
    CH_EACH_STRING (folder, CH_LIST("/usr", "/bin", "/lib", "/lib64", HOSTS))
        count = extend(argv, count, CH_LIST("--ro-bind-try", folder, folder));
    CH_EACH (ch_mount, mount, host, plan) {
        const char *bind = mount->access == CH_ACCESS_READ_WRITE ? "--bind" : READ_ONLY_BIND;
        if (count > 1000)
            return ch_fail(err, "too many mounts");
        count = extend(argv, count, CH_LIST(bind, mount->source, mount->target));
    }
    extend(argv, count, how->argv);
    if ((*pid = fork()) != 0)
        return *pid < 0 ? ch_fail(err, "cannot fork") : 0;
    dup2(how->in, STDIN_FILENO);
    dup2(how->out, STDOUT_FILENO);
    dup2(how->err, STDERR_FILENO);
    execv(argv[0], (char *const *)argv);
    _exit(127);
}

static const ch_runtime_ops runtime = {.size = sizeof runtime,
                                       .can = CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK | MORE,
                                       .probe = probe,
                                       .launch = launch};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 90, .name = "small", .help = "for tests",
          .runtime = &runtime)
