/* Gives a sandbox's network namespace access to the network, by running slirp4netns or pasta. */
#include "uplink.h"

#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/strvec.h"
#include "util/text.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

enum {
    READY_LIMIT_MS = 30000
};

struct namespaces {
    const char *network;
    const char *user;
};

char *uplink_find(const char *title, const char **fix, ch_error *err)
{
    CH_AUTO char *program = ch_find_program("slirp4netns");
    if (!program && !(program = ch_find_program("pasta"))) {
        *fix = "install the package slirp4netns, or run with --offline or Airlock";
        (void)ch_fail(err, "%s needs slirp4netns or pasta to give the sandbox a network", title);
    } else if (access("/dev/net/tun", R_OK | W_OK) < 0) {
        *fix = "let users open /dev/net/tun (mode 0666), or run with --offline or Airlock";
        (void)ch_fail(err, "%s cannot give the sandbox a network", title);
    } else {
        return CH_TAKE(program);
    }
    return NULL;
}

/* Not --enable-sandbox: it needs a root in the user namespace, and when run by the real root it
 * unmounts the host's shared mounts. */
static void add_slirp_arguments(ch_strvec *argv, const struct namespaces *paths)
{
    ch_strvec_push(argv, "--configure", "--mtu=65520", "--disable-host-loopback", "--ready-fd=3",
                   "--exit-fd=4", "--enable-seccomp", "--netns-type=path", "--userns-path",
                   paths->user);
    ch_strvec_push(argv, paths->network, "tap0");
}

static void add_pasta_arguments(ch_strvec *argv, const struct namespaces *paths)
{
    ch_strvec_push(argv, "--config-net", "--foreground", "--quiet", "--no-netns-quit",
                   "--no-map-gw", "--tcp-ports=none", "--udp-ports=none", "--tcp-ns=none",
                   "--udp-ns=none", "--dns-forward", SANDBOX_RESOLVER, "--pid", "/proc/self/fd/1",
                   "--userns", paths->user, "--netns", paths->network);
}

/* Either program writes to a pipe when it is ready: pasta to its standard output, and slirp4netns
 * to descriptor 3. */
static int start_and_wait(const ch_strvec *argv, bool pasta, int log, pid_t *pid, ch_error *err)
{
    int ready[2];
    int lifeline[2]; /* slirp4netns exits when this pipe closes; our end stays open until we exit */
    if (ch_pipe(ready, err) < 0 || ch_pipe(lifeline, err) < 0)
        return -1;
    CH_AUTO_FD int reading = ready[0];
    ch_process process = {.argv = ch_strvec_list(argv),
                          .out = CH_FD(pasta ? ready[1] : -1),
                          .err = CH_FD(log),
                          .more = (int[]){ready[1], lifeline[0]},
                          .more_count = 2,
                          .own_session = true,
                          .tied = true};
    int result = ch_spawn(&process, pid, err);
    ch_close(&ready[1]);
    ch_close(&lifeline[0]);
    char byte;
    if (result == 0 && (poll(&(struct pollfd){reading, POLLIN}, 1, READY_LIMIT_MS) != 1 ||
                        read(reading, &byte, 1) != 1))
        return ch_fail(err, "%s could not give the sandbox a network", argv->items[0]);
    return result;
}

/* Opens the sandbox's network namespace and the user namespace that owns it. The process's own user
 * namespace would not do: bwrap has by now entered a second one, which has no privileges over the
 * network. */
static int open_namespaces(pid_t sandbox, int *network, int *owner, ch_error *err)
{
    CH_AUTO char *path = ch_format("/proc/%d/ns/net", sandbox);
    *network = open(path, O_RDONLY | O_CLOEXEC);
    *owner = *network < 0 ? -1 : ioctl(*network, NS_GET_USERNS);
    return *owner < 0 ? ch_fail_errno(err, "cannot open %s", path) : 0;
}

void uplink_allow_low_ports(pid_t sandbox)
{
    ch_error ignored;
    CH_AUTO_FD int network = -1;
    CH_AUTO_FD int owner = -1;
    pid_t child = open_namespaces(sandbox, &network, &owner, &ignored) == 0 ? fork() : -1;
    if (child == 0) {
        bool inside = setns(owner, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
        int fd = inside ? open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY) : -1;
        _exit(write(fd, "0", 1) != 1);
    }
    if (child > 0)
        ch_wait(child);
}

int uplink_start(const char *program, pid_t sandbox, int log, pid_t *pid, ch_error *err)
{
    CH_AUTO_FD int network = -1;
    CH_AUTO_FD int owner = -1;
    if (open_namespaces(sandbox, &network, &owner, err) < 0)
        return -1;
    CH_AUTO char *network_path = ch_format("/proc/%d/ns/net", sandbox);
    CH_AUTO char *owner_path = ch_format("/proc/%d/fd/%d", getpid(), owner);

    bool pasta = ch_equal(ch_path_name(program), "pasta");
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_push(&argv, program);
    (pasta ? add_pasta_arguments : add_slirp_arguments)(
        &argv, &(struct namespaces){.network = network_path, .user = owner_path});
    return start_and_wait(&argv, pasta, log, pid, err);
}
