/* Proves, by running sandboxes, what every runtime must enforce and what this one claims to. */
#include "kit.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/tcp.h"
#include "util/text.h"

#include <netinet/in.h>
#include <poll.h>

#define INSIDE "/work/kit"

struct bench {
    const ch_host *host;
    const char *image;  /* NULL for a runtime without images */
    const char *folder; /* holds rw/, ro/ and outside, and is not mounted itself */
    ch_plan *plan;
    bool elsewhere; /* on another kernel, whose /dev is not ours */
    bool copies;    /* the runtime is given copies of the mounts */
};

/* A script that prints "held" if the promise holds. It is given the host's folder, our PID and the
 * name of our IPC namespace, which is empty if the sandbox is on another kernel. */
struct proof {
    uint32_t ability; /* 0: every runtime */
    const char *claim;
    const char *script;
    int (*arrange)(struct bench *bench, ch_error *err);
    const char *(*verify)(struct bench *bench); /* from the host's side, afterwards */
    bool may_refuse; /* an engine can lack the means here; refusing the plan is then right */
    bool advised;    /* a runtime without it conforms, with a warning */
    enum {
        ALWAYS,
        IF_BOUND,
        IF_COPIED
    } when;
};

static const char *path_in(const struct bench *bench, const char *name)
{
    return bench->host->keep(bench->host, "%s/%s", bench->folder, name);
}

static int bind_folder(struct bench *bench, const char *name, ch_access access, ch_error *err)
{
    const ch_host *host = bench->host;
    return CH_ADD(host, bench->plan, err, ch_mount, .source = path_in(bench, name),
                  .target = host->keep(host, INSIDE "/%s", name), .access = access);
}

static int narrow_mounts(struct bench *bench, ch_error *err)
{
    if (bind_folder(bench, "ro", CH_ACCESS_READ_ONLY, err) < 0 ||
        bind_folder(bench, "rw/covered", CH_ACCESS_READ_ONLY, err) < 0)
        return -1;
    return bind_folder(bench, "rw/hidden", CH_ACCESS_HIDDEN, err);
}

/* /dev is the one folder that is sure to hold a writable mount, /dev/shm. */
static int mount_with_submount(struct bench *bench, ch_error *err)
{
    return CH_ADD(bench->host, bench->plan, err, ch_mount, .source = "/dev",
                  .target = INSIDE "/dev");
}

static int open_network(struct bench *bench, CH_UNUSED ch_error *err)
{
    bench->host->remove(bench->plan, bench->host->next(bench->plan, ch_network_kind, NULL));
    return 0;
}

static int limit_memory(struct bench *bench, ch_error *err)
{
    return CH_ADD(bench->host, bench->plan, err, ch_limit, .resource = CH_RESOURCE_MEMORY,
                  .amount = 32 << 20);
}

static int limit_cpu(struct bench *bench, ch_error *err)
{
    return CH_ADD(bench->host, bench->plan, err, ch_limit, .resource = CH_RESOURCE_CPU,
                  .amount = 500);
}

static int limit_processes(struct bench *bench, ch_error *err)
{
    return CH_ADD(bench->host, bench->plan, err, ch_limit, .resource = CH_RESOURCE_PROCESSES,
                  .amount = 20);
}

static int pass_flag(struct bench *bench, ch_error *err)
{
    return CH_ADD(bench->host, bench->plan, err, ch_engine_flag,
                  .argv = CH_LIST("--ulimit", "nofile=321:321"), .known = true);
}

static const char *new_file_is_users(struct bench *bench)
{
    struct stat status;
    if (stat(path_in(bench, "rw/new"), &status) < 0)
        return "the file did not reach the host";
    return status.st_uid == getuid() ? NULL : "the file belongs to another user";
}

static const char *nothing_was_written(struct bench *bench)
{
    bool written =
        ch_exists(path_in(bench, "ro/new")) || ch_exists(path_in(bench, "rw/covered/new"));
    return written ? "a file was written through a read-only mount" : NULL;
}

static int add_varied_files(struct bench *bench, ch_error *err)
{
    if (ch_write_file(path_in(bench, "rw/tool"), "", 0755, false, err) < 0)
        return -1;
    return symlink("tool", path_in(bench, "rw/link")) < 0
               ? ch_fail_errno(err, "cannot make a symlink")
               : 0;
}

static const char *changes_arrived(struct bench *bench)
{
    struct stat file;
    if (ch_exists(path_in(bench, "rw/tool")) || ch_exists(path_in(bench, "rw/link")))
        return "a file that the sandbox removed is still there";
    if (!ch_is_folder(path_in(bench, "rw/made/empty")) ||
        !ch_exists(path_in(bench, "rw/made/link")))
        return "a folder or a symlink that the sandbox made did not arrive";
    if (stat(path_in(bench, "rw/covered/file"), &file) < 0 ||
        file.st_size != sizeof "content\nchanged" - 1)
        return "an edit did not arrive";
    return (file.st_mode & 07777) == 0750 ? NULL : "a file arrived with the wrong mode";
}

static int copy_in_only(struct bench *bench, ch_error *err)
{
    return CH_ADD(bench->host, bench->plan, err, ch_mount, .source = path_in(bench, "ro"),
                  .target = INSIDE "/in", .access = CH_ACCESS_READ_WRITE,
                  .travel = CH_TRAVEL_COPY_IN);
}

static const char *nothing_came_back(struct bench *bench)
{
    return ch_exists(path_in(bench, "ro/new")) ? "the sandbox's file reached the host" : NULL;
}

static const struct proof proofs[] = {
    {0, "a read-write mount can be written, as the user", "echo x >rw/new && echo held", NULL,
     new_file_is_users},
    {0, "the host's other files are out of sight",
     "test -e rw/hidden && ! test -e \"$1/outside\" && echo held"},
    {0, "the host's processes are out of sight",
     "test -e /proc/$$ && ! grep -qs check-loaded /proc/$2/cmdline && echo held"},
    {0, "the host's shared memory and message queues are out of reach",
     "own=$(readlink /proc/self/ns/ipc) && test \"$own\" != \"$3\" && echo held"},
    {0, "/tmp can be written", "touch /tmp/kit && echo held"},
    {0, "/etc/hosts knows localhost", "grep -qw localhost /etc/hosts && echo held"},
    {0, "the host's environment stays outside",
     "test -z \"$COPILOT_HERE_PLUGIN_PATH\" && echo held"},
    {0, "there are no capabilities, and no new privileges",
     /* gVisor never grants new privileges, and has no line for that. */
     "grep -q '^CapPrm:.0*$' /proc/self/status && ! grep -q '^NoNewPrivs:.0' /proc/self/status && "
     "echo held"},
    {0, "system calls are filtered, or go to another kernel",
     "{ test -z \"$3\" || grep -q '^Seccomp:.2' /proc/self/status; } && echo held",
     .advised = true},
    {CH_CAN_READ_ONLY, "read-only and hidden mounts hold",
     "touch ro/new rw/covered/new; test -s ro/file && test -s rw/covered/file && ! test -s "
     "rw/hidden && "
     "echo held",
     narrow_mounts, nothing_was_written},
    {CH_CAN_READ_ONLY, "a read-only mount is so all the way down",
     "if touch dev/shm/kit-$2; then rm dev/shm/kit-$2; else echo held; fi", mount_with_submount,
     .when = IF_BOUND},
    {CH_CAN_NO_NETWORK, "a closed network has no route",
     "test -r /proc/net/route && ! grep -qv -e ^Iface -e ^lo /proc/net/route && echo held",
     .when = IF_BOUND},
    /* A cluster keeps the route and filters the traffic, which only the runtime can then prove. */
    {CH_CAN_NO_NETWORK, "a closed network has no route",
     "test -r /proc/net/route && ! grep -qv -e ^Iface -e ^lo /proc/net/route && echo held",
     .advised = true, .when = IF_COPIED},
    {0, "files are copied in with their modes and symlinks, and changes are copied back",
     "cd rw && test -x tool && test $(readlink link) = tool && rm link tool && mkdir -p made/empty "
     "&& "
     "ln -s /elsewhere made/link && printf changed >>covered/file && chmod 4750 covered/file && "
     "echo held",
     add_varied_files, changes_arrived, .when = IF_COPIED},
    {0, "a mount that is only copied in brings nothing back",
     "test -s in/file && echo x >in/new && echo held", copy_in_only, nothing_came_back,
     .when = IF_COPIED},
    {CH_CAN_OPEN_NETWORK, "an open network has a default route",
     "grep -q '^[^[:space:]]*.00000000' /proc/net/route && echo held", open_network},
    {CH_CAN_LIMIT_MEMORY, "memory is limited",
     "! (big=$(head -c 200000000 /dev/zero | tr '\\0' x)) && echo held", limit_memory, NULL, true},
    {CH_CAN_LIMIT_CPU, "CPU time is limited",
     "cd /sys/fs/cgroup && grep -qs ^50000 cpu.max cpu/cpu.cfs_quota_us && echo held", limit_cpu,
     NULL, true},
    {CH_CAN_LIMIT_PROCESSES, "processes are limited",
     "sh -c 'i=0; while [ $((i += 1)) -lt 60 ]; do sleep 20 & done; echo >rw/all' >/dev/null; "
     "test -e rw/all || echo held",
     limit_processes, NULL, true},
    {CH_CAN_ENGINE_FLAGS, "an engine's flags are passed on", "test $(ulimit -n) = 321 && echo held",
     pass_flag},
};

static int new_plan(struct bench *bench, ch_error *err)
{
    const ch_host *host = bench->host;
    if (host->new_plan(host, &bench->plan, err) < 0 ||
        (bench->image && CH_ADD(host, bench->plan, err, ch_image, .reference = bench->image) < 0) ||
        bind_folder(bench, "rw", CH_ACCESS_READ_WRITE, err) < 0)
        return -1;
    return CH_ADD(host, bench->plan, err, ch_workdir, .path = INSIDE);
}

static int launch_proof(struct bench *bench, const struct proof *proof, int output,
                        ch_sandbox **sandbox, ch_error *err)
{
    const ch_host *host = bench->host;
    char ipc[64] = "";
    /* Another kernel counts its namespaces by itself, and may reach the same number. */
    if (!bench->elsewhere && readlink("/proc/self/ns/ipc", ipc, sizeof ipc - 1) < 0 &&
        errno != ENOENT)
        return ch_fail_errno(err, "cannot read /proc/self/ns/ipc");
    const char *const *argv = CH_LIST("sh", "-c", proof->script, "sh", bench->folder,
                                      host->keep(host, "%ld", (long)getpid()), ipc);
    if (new_plan(bench, err) < 0 || (proof->arrange && proof->arrange(bench, err) < 0) ||
        CH_ADD(host, bench->plan, err, ch_command, .argv = argv) < 0)
        return -1;
    return host->launch(host, bench->plan, (int[]){-1, output, -1}, sandbox, err);
}

static int prove(struct bench *bench, const struct proof *proof)
{
    const ch_host *host = bench->host;
    ch_error err;
    ch_sandbox *sandbox;
    int code;
    CH_AUTO_STRBUF ch_strbuf said = {0};
    CH_AUTO_FD int output =
        ch_open_below(bench->folder, "output", O_RDWR | O_CREAT | O_TRUNC, 0600, &err);
    if (output < 0 || launch_proof(bench, proof, output, &sandbox, &err) < 0) {
        if (!proof->may_refuse && !(bench->elsewhere && proof->arrange == mount_with_submount))
            return kit_report(host, proof->claim, err.message);
        host->finding(host, CH_LEVEL_WARNING,
                      host->keep(host, "%s: not shown, as the runtime refuses that here\n%s",
                                 proof->claim, err.message),
                      NULL);
        return 0;
    }
    if (host->wait(host, sandbox, false, &code, &err) < 0 ||
        ch_read_file(path_in(bench, "output"), 4096, &said, &err) < 0)
        return kit_report(host, proof->claim, err.message);
    const char *fault = proof->verify ? proof->verify(bench) : NULL;
    if (!fault && !ch_equal(said.data, "held\n"))
        fault = host->keep(host, "inside, this did not print \"held\": %s", proof->script);
    if (fault && proof->advised) {
        host->finding(host, CH_LEVEL_WARNING,
                      host->keep(host, "%s: no; say so in the runtime's manual", proof->claim),
                      NULL);
        return 0;
    }
    return kit_report(host, proof->claim, fault);
}

/* Whether a connection to that port of the sandbox's loopback arrives at the listener. */
static bool arrives(const ch_host *host, ch_sandbox *sandbox, uint32_t port, int listener,
                    int milliseconds)
{
    ch_error ignored;
    CH_AUTO_FD int fd = -1;
    struct pollfd waiting = {.fd = listener, .events = POLLIN};
    return host->dial(host, sandbox, NULL, port, &fd, &ignored) == 0 &&
           poll(&waiting, 1, milliseconds) > 0;
}

static const char *fault_in_gates(const ch_host *host, ch_sandbox *sandbox,
                                  const ch_gate *socket_gate)
{
    ch_error err;
    CH_AUTO_FD int gate = -1;
    CH_AUTO_FD int socket_file = -1;
    CH_AUTO_FD int own = ch_tcp_listen(0);
    struct sockaddr_in address = {0};
    socklen_t length = sizeof address;
    if (own < 0)
        return host->keep(host, "cannot listen on the loopback: %s", strerror(errno));
    if (host->listen(host, sandbox, &(ch_gate){CH_ENTRY(ch_gate), .port = 4000}, &gate, &err) < 0 ||
        host->listen(host, sandbox, socket_gate, &socket_file, &err) < 0)
        return host->keep(host, "%s", err.message);
    if (!arrives(host, sandbox, 4000, gate, 30000))
        return "a connection to a gate did not arrive; is the loopback interface up?";
    if (getsockname(own, (struct sockaddr *)&address, &length) < 0 ||
        arrives(host, sandbox, ntohs(address.sin_port), own, 300))
        return "a server on the host's loopback was reached from inside";
    return NULL;
}

static int prove_gates(struct bench *bench, bool open)
{
    const ch_host *host = bench->host;
    const ch_gate gate = {CH_ENTRY(ch_gate), .entry.flags = CH_ENTRY_CLAIMED,
                          .path = "/run/kit.sock"};
    const char *claim =
        host->keep(host, "with the network %s, gates work and the host's loopback is out of reach",
                   open ? "open" : "closed");
    ch_error err;
    ch_sandbox *sandbox;
    if (new_plan(bench, &err) < 0 || (open && open_network(bench, &err) < 0) ||
        host->add(host, bench->plan, &gate.entry, &err) < 0 ||
        host->launch(host, bench->plan, NULL, &sandbox, &err) < 0)
        return kit_report(host, claim, err.message);
    bench->elsewhere = host->pid_of(sandbox) == 0;
    const char *fault = fault_in_gates(host, sandbox, &gate);
    (void)host->wait(host, sandbox, true, NULL, &err);
    return kit_report(host, claim, fault);
}

static int prove_images(struct bench bench)
{
    ch_error err;
    ch_sandbox *sandbox = NULL;
    bench.image = "localhost/copilot_here-kit:absent";
    if (new_plan(&bench, &err) == 0 &&
        bench.host->launch(bench.host, bench.plan, NULL, &sandbox, &err) == 0)
        (void)bench.host->wait(bench.host, sandbox, true, NULL, &err);
    return kit_report(bench.host, "it runs the plan's image, and no other",
                      sandbox ? "it started an image that does not exist" : NULL);
}

static int set_up(struct bench *bench, const ch_runtime_ops *ops, ch_error *err)
{
    uint32_t can = ops->can;
    const ch_host *host = bench->host;
    CH_EACH_STRING (name, CH_LIST("outside", "ro/file", "rw/hidden", "rw/covered/file"))
        if (ch_write_file(path_in(bench, name), "content\n", 0644, false, err) < 0)
            return -1;
    if (!(can & (CH_CAN_READ_ONLY)) || !(can & CH_CAN_NO_NETWORK))
        return ch_fail(err,
                       "every sandbox needs CH_CAN_READ_ONLY, and the proofs CH_CAN_NO_NETWORK");
    /* Building a plan chooses the runtime. That of a runtime with no network is then refused. */
    ch_plan *plan;
    int built =
        (can & CH_NEEDS_IMAGE) || ops->needs_copies ? host->build_plan(host, &plan, err) : -1;
    bench->copies = host->copies_files(host);
    if (!(can & CH_NEEDS_IMAGE))
        return 0;
    if (built < 0)
        return -1;
    bench->image = CH_FIRST(ch_image, host, plan)->reference;
    return 0;
}

int kit_check_runtime(const ch_host *host, const ch_plugin *plugin)
{
    uint32_t can = plugin->runtime->can;
    struct bench bench = {.host = host, .folder = host->keep(host, "%s/kit", host->paths->current)};
    ch_error err;
    if (set_up(&bench, plugin->runtime, &err) < 0)
        return kit_report(host, "it can run the proofs", err.message);
    int faults = prove_gates(&bench, false);
    if (can & CH_CAN_OPEN_NETWORK)
        faults += prove_gates(&bench, true);
    if (can & CH_NEEDS_IMAGE)
        faults += prove_images(bench);
    for (const struct proof *proof = proofs; proof < proofs + CH_COUNT(proofs); proof++)
        if ((can & proof->ability) == proof->ability &&
            proof->when != (bench.copies ? IF_BOUND : IF_COPIED))
            faults += prove(&bench, proof);
    return faults;
}
