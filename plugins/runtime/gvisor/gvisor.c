/* The gVisor runtime: rootless runsc, a kernel in user space, with no daemon. */
#include "bundle.h"
#include "common/kernel/runtime.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#define OLDEST_RELEASE "20240729"
#define INSTALL_HINT                                                                               \
    "install the package runsc, " OLDEST_RELEASE " or later (Debian 12 has it in its backports)"

enum {
    VERSION_SECONDS = 30,
    VERSION_LIMIT = 4096,
};

/* Starting runsc is slow, so the output of --version is cached by the program's inode, size and
 * change time. */
static int read_version(const ch_host *host, const char *runsc, ch_strbuf *output, ch_error *err)
{
    struct stat status;
    if (stat(runsc, &status) < 0)
        return ch_fail_errno(err, "cannot read %s", runsc);
    CH_AUTO char *name = ch_format("runsc/%ju-%ju-%jd", (uintmax_t)status.st_ino,
                                   (uintmax_t)status.st_size, (intmax_t)status.st_ctime);
    ch_error ignored;
    if (ch_read_below(host->paths->cache, name, VERSION_LIMIT, output, &ignored) > 0 &&
        output->length)
        return 0;
    if (ch_run(&(ch_process){.argv = CH_LIST(runsc, "--version")}, VERSION_SECONDS, output, err) !=
        0)
        return ch_fail_within(err, "%s --version failed", runsc);
    if (ch_make_folders(host->paths->cache, 0700, &ignored) == 0)
        (void)ch_write_below(host->paths->cache, name, output->data, output->length, 0600, false,
                             &ignored);
    return 0;
}

/* Gives the date of the release, which is in "release-20240729.0" and in "0.0~20240729.0". */
static const char *check_version(const ch_host *host, const char *runsc, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf output = {0};
    if (read_version(host, runsc, &output, err) < 0)
        return NULL;
    output.data[strcspn(output.data, "\n")] = '\0';
    const char *date = output.data;
    while (*date && strspn(date, "0123456789") != strlen(OLDEST_RELEASE))
        date++;
    if (*date && strncmp(date, OLDEST_RELEASE, strlen(OLDEST_RELEASE)) >= 0)
        return host->keep(host, "%.8s", date);
    (void)ch_fail(err, "%s is %s: it says \"%.100s\"", runsc,
                  *date ? "too old" : "of an unknown version", output.data);
    return NULL;
}

static int probe(const ch_host *host, ch_error *err)
{
    CH_AUTO char *runsc = ch_find_program("runsc");
    if (!runsc)
        return ch_fail(err, "runsc is not on the PATH; " INSTALL_HINT);
    return check_version(host, runsc, err) ? 0 : ch_fail_adding(err, "; " INSTALL_HINT);
}

static int describe_sandbox(CH_UNUSED const ch_host *host, CH_UNUSED const ch_plan *plan,
                            ch_sandbox_facts *facts, CH_UNUSED ch_error *err)
{
    facts->same_kernel = false;
    facts->wall = CH_WALL_USER_SPACE_KERNEL;
    return 0;
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *how, pid_t *pid,
                  ch_error *err)
{
    const ch_place *place = host->place(plan);
    AUTO_TREE struct tree tree = {0};
    CH_AUTO_STRVEC ch_strvec targets = {0};
    CH_AUTO char *enter = ch_path_join(host->paths->libexec, "gvisor-enter");
    if (kernel_begin_tree(host, plan, how, &tree, &targets, err) < 0 ||
        kernel_set_user(&tree, getuid(), getgid(), err) < 0 ||
        tree_add(&tree, "ro", enter, BUNDLE_ENTER, err) < 0 || tree_finish(&tree, err) < 0 ||
        bundle_write(&tree, &targets, err) < 0)
        return -1;
    /* --network=host means the network namespace that runsc runs in, which is the sandbox's own and
     * not the machine's. --directfs must stay off: it accesses files from a mount namespace without
     * the sandbox's mounts, where Linux lets a hidden or read-only file be renamed or removed. */
    bool online = ch_network_of(host, plan) == CH_NETWORK_OPEN;
    CH_AUTO char *start = ch_path_join(host->paths->libexec, "gvisor-start");
    CH_AUTO char *runsc = ch_find_program("runsc");
    CH_AUTO char *state = ch_path_join(place->folder, "runsc");
    const char *const *argv =
        CH_LIST(start, place->folder, runsc, "--root", state, "--rootless", "--ignore-cgroups",
                "--overlay2=none", "--directfs=false", online ? "--network=host" : "--network=none",
                "run", "--bundle", tree.folder, "--pass-fd=3:3", "--pass-fd=4:4", place->id);
    return kernel_spawn(host, plan, how, argv, pid, err);
}

static void doctor(const ch_host *host)
{
    ch_error err;
    CH_AUTO char *runsc = ch_find_program("runsc");
    const char *version = runsc ? check_version(host, runsc, &err) : NULL;
    if (!runsc)
        host->finding(host, CH_LEVEL_INFO,
                      "gVisor is not installed; for --runtime gvisor, " INSTALL_HINT, NULL);
    else if (!version)
        host->finding(host, CH_LEVEL_WARNING, err.message, INSTALL_HINT);
    else
        kernel_doctor(host, "gVisor",
                      host->keep(host, "gVisor %s is ready for --runtime gvisor", version));
}

static const ch_ops ops = {.size = sizeof ops, .doctor = doctor, KERNEL_OPS};

static const ch_runtime_ops runtime = {
    .size = sizeof runtime,
    .can = KERNEL_CAN,
    .probe = probe,
    .launch = launch,
    .describe_sandbox = describe_sandbox,
    KERNEL_RUNTIME_OPS,
};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 50, .name = "gvisor",
          .help = "gVisor: a kernel of its own, in user space, with no daemon",
          .state_size = sizeof(struct kernel_runtime), .ops = &ops, .runtime = &runtime)
