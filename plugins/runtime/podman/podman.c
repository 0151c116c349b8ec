/* The Podman runtime: rootless, rootful, or in a Podman machine. */
#include "common/engine/engine.h"
#include "common/engine/userns.h"
#include "util/text.h"

/* Only the environment is read here. A saved default connection, as on macOS, is noticed later, in
 * the output of `podman info`. */
static int locate(const ch_host *host, struct engine *engine, ch_error *err CH_UNUSED)
{
    engine->context = ch_getenv("CONTAINER_CONNECTION");
    engine->endpoint = engine->context ? NULL : ch_getenv("CONTAINER_HOST");
    if (engine->context)
        engine->selector = host->keep(host, "CONTAINER_CONNECTION=%s", engine->context);
    else if (engine->endpoint)
        engine->selector = host->keep(host, "CONTAINER_HOST=%s", engine->endpoint);
    return 0;
}

static uint32_t enforced_limits(const cJSON *info)
{
    const char *controllers = "host.cgroupControllers";
    if (engine_flag(info, "host.security.rootless") &&
        ch_equal(engine_text(info, "host.cgroupVersion"), "v1"))
        return 0;
    return (engine_list_has(info, controllers, "memory") ? CH_CAN_LIMIT_MEMORY : 0) |
           (engine_list_has(info, controllers, "cpu") ? CH_CAN_LIMIT_CPU : 0) |
           (engine_list_has(info, controllers, "pids") ? CH_CAN_LIMIT_PROCESSES : 0);
}

static void read_facts(const ch_host *host, const cJSON *info, struct engine_facts *facts)
{
    *facts = (struct engine_facts){.version = engine_text(info, "version.Version"),
                                   .kernel = engine_text(info, "host.kernel"),
                                   .hostname = engine_text(info, "host.hostname"),
                                   .architecture = engine_text(info, "host.arch"),
                                   .rootless = engine_flag(info, "host.security.rootless"),
                                   .served = engine_flag(info, "host.serviceIsRemote"),
                                   .limits = enforced_limits(info)};
    if (!facts->served)
        facts->store =
            host->keep(host, "%s/%s-images/images.json", engine_text(info, "store.graphRoot"),
                       engine_text(info, "store.graphDriverName"));
    else if (ch_equal(engine_text(info, "host.distribution.variant"), "coreos"))
        facts->system = "podman-machine";
}

static void add_flags(const struct engine *engine, const char *network, ch_strvec *argv)
{
    ch_strvec_pushf(argv, "--user=%u:%u", getuid(), getgid());
    if (engine->facts.rootless)
        ch_strvec_push(argv, "--userns=keep-id");
    /* containers.conf can change each of these defaults. */
    ch_strvec_push(argv, "--http-proxy=false", "--image-volume=ignore", "--systemd=false",
                   "--pid=private", "--ipc=private");
    if (!engine->facts.served)
        ch_strvec_push(argv, "--env-host=false");
    if (!network)
        ch_strvec_push(argv, "--network=private");
    /* As Docker does, so that a gate can have port 80. */
    if (!network || ch_equal(network, "none"))
        ch_strvec_push(argv, "--sysctl=net.ipv4.ip_unprivileged_port_start=0");
}

static void add_writable_run(const struct engine *engine CH_UNUSED, ch_strvec *argv)
{
    ch_strvec_push(argv, "--tmpfs=/run:mode=1777");
}

static const char *fix(const struct engine *engine, const char *complaint)
{
    if (engine->selector || strcasestr(complaint, "cannot connect"))
        return "start its service (`podman machine start`), or correct CONTAINER_HOST";
    if (strstr(complaint, "newuidmap") || strstr(complaint, "subuid"))
        return "install the package uidmap, and give your user a range in /etc/subuid and "
               "/etc/subgid";
    if (strstr(complaint, "namespace") || strstr(complaint, "cannot clone"))
        return userns_fix("");
    return "see that `podman info` works";
}

static const struct engine_dialect podman = {
    .name = "podman",
    .title = "Podman",
    .build_joins_by_path = true,
    .info = CH_LIST("info", "--format=json"),
    .remove = CH_LIST("rm", "--force", "--volumes", "--time=0", "--ignore"),
    .selectors = CH_LIST("CONTAINER_HOST", "CONTAINER_CONNECTION"),
    .connections = CH_LIST("system", "connection", "list", "--format=json"),
    .gvisor_read_only_flag = "--runtime-flag=directfs=false",
    .progress_on_stderr = true,
    .locate = locate,
    .read_facts = read_facts,
    .add_flags = add_flags,
    .add_writable_run = add_writable_run,
    .fix = fix,
};

static int declare(const ch_host *host, ch_error *err CH_UNUSED)
{
    ((struct engine *)host->state)->dialect = &podman;
    return 0;
}

static const ch_ops ops = {.size = sizeof ops, .declare = declare, ENGINE_OPS};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 20, .name = "podman",
          .help = "Podman, rootless or rootful", .state_size = sizeof(struct engine),
          .settings = engine_settings, .ops = &ops, .runtime = &engine_runtime_ops)
