/* Tests a runtime by starting sandboxes on it. It checks what every runtime must enforce, and each
 * CH_CAN_* ability that this one claims. */
#include "kit.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/tcp.h"
#include "util/text.h"

#include <netinet/in.h>
#include <poll.h>

#define INSIDE "/work/kit"

struct fixture {
    const ch_host *host;
    const char *image;  /* NULL for a runtime without images */
    const char *folder; /* holds rw/, ro/ and outside, and is not mounted itself */
    ch_plan *plan;
    bool other_kernel; /* the sandbox has its own kernel, so the host's /dev cannot be mounted */
    bool copies;       /* the runtime is given copies of the mounts */
};

/* One test: a shell script that runs in a sandbox and prints "held" if the claim is true. $1 is the
 * fixture's folder on the host, and $2 is this process's PID. $3 is the name of this process's IPC
 * namespace, or empty if the sandbox is on another kernel. */
struct proof {
    uint32_t ability; /* the CH_CAN_* flag that it tests, or 0 if it applies to every runtime */
    const char *claim;
    const char *script;
    /* Adds what the test needs to the plan or the folder, before the sandbox starts. */
    int (*arrange)(struct fixture *fixture, ch_error *err);
    /* Checks the host afterwards; returns the fault or NULL. */
    const char *(*verify)(struct fixture *fixture);
    bool may_refuse; /* this machine may not support it, so refusing the plan is only a warning */
    bool optional;   /* failing this test is only a warning */
    enum {
        ALWAYS,
        IF_BOUND, /* only if the runtime binds the host's folders */
        IF_COPIED /* only if it works on copies of them */
    } when;
};

static const char *path_in(const struct fixture *fixture, const char *name)
{
    return fixture->host->keep(fixture->host, "%s/%s", fixture->folder, name);
}

static int bind_folder(struct fixture *fixture, const char *name, ch_access access, ch_error *err)
{
    const ch_host *host = fixture->host;
    return CH_ADD(host, fixture->plan, err, ch_mount, .source = path_in(fixture, name),
                  .target = host->keep(host, INSIDE "/%s", name), .access = access);
}

static int add_restricted_mounts(struct fixture *fixture, ch_error *err)
{
    if (bind_folder(fixture, "ro", CH_ACCESS_READ_ONLY, err) < 0 ||
        bind_folder(fixture, "rw/covered", CH_ACCESS_READ_ONLY, err) < 0)
        return -1;
    return bind_folder(fixture, "rw/hidden", CH_ACCESS_HIDDEN, err);
}

/* /dev is the one folder that is sure to hold a writable mount, /dev/shm. */
static int mount_with_submount(struct fixture *fixture, ch_error *err)
{
    return CH_ADD(fixture->host, fixture->plan, err, ch_mount, .source = "/dev",
                  .target = INSIDE "/dev");
}

static int open_network(struct fixture *fixture, CH_UNUSED ch_error *err)
{
    fixture->host->remove(fixture->plan, fixture->host->next(fixture->plan, ch_network_kind, NULL));
    return 0;
}

static int limit_memory(struct fixture *fixture, ch_error *err)
{
    return CH_ADD(fixture->host, fixture->plan, err, ch_limit, .resource = CH_RESOURCE_MEMORY,
                  .amount = 32 << 20);
}

static int limit_cpu(struct fixture *fixture, ch_error *err)
{
    return CH_ADD(fixture->host, fixture->plan, err, ch_limit, .resource = CH_RESOURCE_CPU,
                  .amount = 500); /* thousandths of a core */
}

static int limit_processes(struct fixture *fixture, ch_error *err)
{
    return CH_ADD(fixture->host, fixture->plan, err, ch_limit, .resource = CH_RESOURCE_PROCESSES,
                  .amount = 20);
}

static int pass_flag(struct fixture *fixture, ch_error *err)
{
    return CH_ADD(fixture->host, fixture->plan, err, ch_engine_flag,
                  .argv = CH_LIST("--ulimit", "nofile=321:321"), .known = true);
}

static const char *new_file_is_users(struct fixture *fixture)
{
    struct stat status;
    if (stat(path_in(fixture, "rw/new"), &status) < 0)
        return "the file did not reach the host";
    return status.st_uid == getuid() ? NULL : "the file belongs to another user";
}

static const char *nothing_was_written(struct fixture *fixture)
{
    bool written =
        ch_exists(path_in(fixture, "ro/new")) || ch_exists(path_in(fixture, "rw/covered/new"));
    return written ? "a file was written through a read-only mount" : NULL;
}

static int add_varied_files(struct fixture *fixture, ch_error *err)
{
    if (ch_write_file(path_in(fixture, "rw/tool"), "", 0755, false, err) < 0)
        return -1;
    return symlink("tool", path_in(fixture, "rw/link")) < 0
               ? ch_fail_errno(err, "cannot make a symlink")
               : 0;
}

static const char *changes_arrived(struct fixture *fixture)
{
    struct stat file;
    if (ch_exists(path_in(fixture, "rw/tool")) || ch_exists(path_in(fixture, "rw/link")))
        return "a file that the sandbox removed is still there";
    if (!ch_is_folder(path_in(fixture, "rw/made/empty")) ||
        !ch_exists(path_in(fixture, "rw/made/link")))
        return "a folder or a symlink that the sandbox made did not arrive";
    if (stat(path_in(fixture, "rw/covered/file"), &file) < 0 ||
        file.st_size != sizeof "content\nchanged" - 1)
        return "an edit did not arrive";
    return (file.st_mode & 07777) == 0750 ? NULL : "a file arrived with the wrong mode";
}

static int copy_in_only(struct fixture *fixture, ch_error *err)
{
    return CH_ADD(fixture->host, fixture->plan, err, ch_mount, .source = path_in(fixture, "ro"),
                  .target = INSIDE "/in", .access = CH_ACCESS_READ_WRITE,
                  .travel = CH_TRAVEL_COPY_IN);
}

static const char *nothing_came_back(struct fixture *fixture)
{
    return ch_exists(path_in(fixture, "ro/new")) ? "the sandbox's file reached the host" : NULL;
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
     .optional = true},
    {CH_CAN_READ_ONLY, "read-only and hidden mounts hold",
     "touch ro/new rw/covered/new; test -s ro/file && test -s rw/covered/file && ! test -s "
     "rw/hidden && "
     "echo held",
     add_restricted_mounts, nothing_was_written},
    {CH_CAN_READ_ONLY, "a read-only mount is so all the way down",
     "if touch dev/shm/kit-$2; then rm dev/shm/kit-$2; else echo held; fi", mount_with_submount,
     .when = IF_BOUND},
    {CH_CAN_NO_NETWORK, "a closed network has no route",
     "test -r /proc/net/route && ! grep -qv -e ^Iface -e ^lo /proc/net/route && echo held",
     .when = IF_BOUND},
    /* A cluster keeps the route and filters the traffic instead. Only the runtime itself can check
     * that filter, so a route is just a warning here. */
    {CH_CAN_NO_NETWORK, "a closed network has no route",
     "test -r /proc/net/route && ! grep -qv -e ^Iface -e ^lo /proc/net/route && echo held",
     .optional = true, .when = IF_COPIED},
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
     "! (big=$(head -c 200000000 /dev/zero | tr '\\0' x)) && echo held", limit_memory,
     .may_refuse = true},
    {CH_CAN_LIMIT_CPU, "CPU time is limited",
     "cd /sys/fs/cgroup && grep -qs ^50000 cpu.max cpu/cpu.cfs_quota_us && echo held", limit_cpu,
     .may_refuse = true},
    {CH_CAN_LIMIT_PROCESSES, "processes are limited",
     "sh -c 'i=0; while [ $((i += 1)) -lt 60 ]; do sleep 20 & done; echo >rw/all' >/dev/null; "
     "test -e rw/all || echo held",
     limit_processes, .may_refuse = true},
    {CH_CAN_ENGINE_FLAGS, "an engine's flags are passed on", "test $(ulimit -n) = 321 && echo held",
     pass_flag},
};

static int new_plan(struct fixture *fixture, ch_error *err)
{
    const ch_host *host = fixture->host;
    if (host->new_plan(host, &fixture->plan, err) < 0 ||
        (fixture->image &&
         CH_ADD(host, fixture->plan, err, ch_image, .reference = fixture->image) < 0) ||
        bind_folder(fixture, "rw", CH_ACCESS_READ_WRITE, err) < 0)
        return -1;
    return CH_ADD(host, fixture->plan, err, ch_workdir, .path = INSIDE);
}

static int launch_proof(struct fixture *fixture, const struct proof *proof, int output,
                        ch_sandbox **sandbox, ch_error *err)
{
    const ch_host *host = fixture->host;
    char ipc[64] = "";
    /* Another kernel numbers its namespaces independently and could use the same number, so there
     * is nothing to compare there. */
    if (!fixture->other_kernel && readlink("/proc/self/ns/ipc", ipc, sizeof ipc - 1) < 0 &&
        errno != ENOENT)
        return ch_fail_errno(err, "cannot read /proc/self/ns/ipc");
    const char *const *argv = CH_LIST("sh", "-c", proof->script, "sh", fixture->folder,
                                      host->keep(host, "%ld", (long)getpid()), ipc);
    if (new_plan(fixture, err) < 0 || (proof->arrange && proof->arrange(fixture, err) < 0) ||
        CH_ADD(host, fixture->plan, err, ch_command, .argv = argv) < 0)
        return -1;
    return host->launch(host, fixture->plan, (int[]){-1, output, -1}, sandbox, err);
}

static int prove(struct fixture *fixture, const struct proof *proof)
{
    const ch_host *host = fixture->host;
    ch_error err;
    ch_sandbox *sandbox;
    int code;
    CH_AUTO_STRBUF ch_strbuf printed = {0};
    CH_AUTO_FD int output =
        ch_open_below(fixture->folder, "output", O_RDWR | O_CREAT | O_TRUNC, 0600, &err);
    if (output < 0 || launch_proof(fixture, proof, output, &sandbox, &err) < 0) {
        if (!proof->may_refuse && !(fixture->other_kernel && proof->arrange == mount_with_submount))
            return kit_report(host, proof->claim, err.message);
        host->finding(host, CH_LEVEL_WARNING,
                      host->keep(host, "%s: not shown, as the runtime refuses that here\n%s",
                                 proof->claim, err.message),
                      NULL);
        return 0;
    }
    if (host->wait(host, sandbox, false, &code, &err) < 0 ||
        ch_read_file(path_in(fixture, "output"), 4096, &printed, &err) < 0)
        return kit_report(host, proof->claim, err.message);
    const char *fault = proof->verify ? proof->verify(fixture) : NULL;
    if (!fault && !ch_equal(printed.data, "held\n"))
        fault = host->keep(host, "inside, this did not print \"held\": %s", proof->script);
    if (fault && proof->optional) {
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

static int prove_gates(struct fixture *fixture, bool open)
{
    const ch_host *host = fixture->host;
    const ch_gate gate = {CH_ENTRY(ch_gate), .entry.flags = CH_ENTRY_CLAIMED,
                          .path = "/run/kit.sock"};
    const char *claim =
        host->keep(host, "with the network %s, gates work and the host's loopback is out of reach",
                   open ? "open" : "closed");
    ch_error err;
    ch_sandbox *sandbox;
    if (new_plan(fixture, &err) < 0 || (open && open_network(fixture, &err) < 0) ||
        host->add(host, fixture->plan, &gate.entry, &err) < 0 ||
        host->launch(host, fixture->plan, NULL, &sandbox, &err) < 0)
        return kit_report(host, claim, err.message);
    fixture->other_kernel = host->pid_of(sandbox) == 0;
    const char *fault = fault_in_gates(host, sandbox, &gate);
    (void)host->wait(host, sandbox, true, NULL, &err);
    return kit_report(host, claim, fault);
}

static int prove_images(struct fixture fixture)
{
    ch_error err;
    ch_sandbox *sandbox = NULL;
    fixture.image = "localhost/copilot_here-kit:absent";
    if (new_plan(&fixture, &err) == 0 &&
        fixture.host->launch(fixture.host, fixture.plan, NULL, &sandbox, &err) == 0)
        (void)fixture.host->wait(fixture.host, sandbox, true, NULL, &err);
    return kit_report(fixture.host, "it runs the plan's image, and no other",
                      sandbox ? "it started an image that does not exist" : NULL);
}

static int set_up(struct fixture *fixture, const ch_runtime_ops *ops, ch_error *err)
{
    uint32_t can = ops->can;
    const ch_host *host = fixture->host;
    CH_EACH_STRING (name, CH_LIST("outside", "ro/file", "rw/hidden", "rw/covered/file"))
        if (ch_write_file(path_in(fixture, name), "content\n", 0644, false, err) < 0)
            return -1;
    if (!(can & (CH_CAN_READ_ONLY)) || !(can & CH_CAN_NO_NETWORK))
        return ch_fail(err,
                       "every sandbox needs CH_CAN_READ_ONLY, and the proofs CH_CAN_NO_NETWORK");
    /* host->copies_files() needs a chosen runtime, and building a plan chooses it. That plan is
     * refused if the runtime cannot open the network, which matters only if its image is needed. */
    ch_plan *plan;
    int built =
        (can & CH_NEEDS_IMAGE) || ops->needs_copies ? host->build_plan(host, &plan, err) : -1;
    fixture->copies = host->copies_files(host);
    if (!(can & CH_NEEDS_IMAGE))
        return 0;
    if (built < 0)
        return -1;
    fixture->image = CH_FIRST(ch_image, host, plan)->reference;
    return 0;
}

int kit_check_runtime(const ch_host *host, const ch_plugin *plugin)
{
    uint32_t can = plugin->runtime->can;
    struct fixture fixture = {.host = host,
                              .folder = host->keep(host, "%s/kit", host->paths->current)};
    ch_error err;
    if (set_up(&fixture, plugin->runtime, &err) < 0)
        return kit_report(host, "it can run the proofs", err.message);
    int faults = prove_gates(&fixture, false);
    if (can & CH_CAN_OPEN_NETWORK)
        faults += prove_gates(&fixture, true);
    if (can & CH_NEEDS_IMAGE)
        faults += prove_images(fixture);
    for (const struct proof *proof = proofs; proof < proofs + CH_COUNT(proofs); proof++)
        if ((can & proof->ability) == proof->ability &&
            proof->when != (fixture.copies ? IF_BOUND : IF_COPIED))
            faults += prove(&fixture, proof);
    return faults;
}
