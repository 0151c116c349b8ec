/* The Docker runtime, which also covers OrbStack, Docker Desktop and Colima. */
#include "common/engine/engine.h"
#include "util/digest.h"
#include "util/path.h"
#include "util/text.h"

#define DEFAULT_ENDPOINT "unix:///var/run/docker.sock"

static int locate_context(const ch_host *host, struct engine *engine, const char *folder,
                          const char *name, ch_error *err)
{
    CH_AUTO char *digest = ch_digest(name, strlen(name));
    CH_AUTO char *path = ch_format("%s/contexts/meta/%s/meta.json", folder, digest);
    ENGINE_JSON cJSON *context = engine_read_json(path);
    if (!context)
        return ch_fail(err, "Docker has no context named %s; choose one with `docker context use`",
                       name);
    engine->context = host->keep(host, "%s", name);
    engine->endpoint = host->keep(host, "%s", engine_text(context, "Endpoints.docker.Host"));
    engine->selector = host->keep(host, "DOCKER_CONTEXT=%s", name);
    return 0;
}

/* In the CLI's order: DOCKER_HOST, DOCKER_CONTEXT, the saved context, the default socket. */
static int locate(const ch_host *host, struct engine *engine, ch_error *err)
{
    CH_AUTO char *usual = ch_path_join(host->paths->home, ".docker");
    const char *folder = ch_getenv("DOCKER_CONFIG") ? ch_getenv("DOCKER_CONFIG") : usual;
    CH_AUTO char *path = ch_path_join(folder, "config.json");
    ENGINE_JSON cJSON *config = engine_read_json(path);
    const char *address = ch_getenv("DOCKER_HOST");
    const char *context = ch_getenv("DOCKER_CONTEXT");
    if (!context)
        context = engine_text(config, "currentContext");
    if (address || !*context || ch_equal(context, "default")) {
        engine->endpoint = host->keep(host, "%s", address ? address : DEFAULT_ENDPOINT);
        engine->selector = host->keep(host, "DOCKER_HOST=%s", engine->endpoint);
    } else if (locate_context(host, engine, folder, context, err) < 0) {
        return -1;
    }
    engine->speaks_docker = ch_skip_prefix(engine->endpoint, "unix://") != NULL;
    engine->injects_proxies = engine_member(config, "proxies") != NULL;
    return 0;
}

static void read_facts(const ch_host *host CH_UNUSED, const cJSON *info, struct engine_facts *facts)
{
    *facts = (struct engine_facts){
        .version = engine_text(info, "ServerVersion"),
        .system = engine_text(info, "OperatingSystem"),
        .kernel = engine_text(info, "KernelVersion"),
        .hostname = engine_text(info, "Name"),
        .architecture = engine_text(info, "Architecture"),
        .rootless = engine_list_has(info, "SecurityOptions", "name=rootless"),
        .remapped = engine_list_has(info, "SecurityOptions", "name=userns"),
        .served = true,
        .limits = (engine_flag(info, "MemoryLimit") ? CH_CAN_LIMIT_MEMORY : 0) |
                  (engine_flag(info, "CpuCfsQuota") ? CH_CAN_LIMIT_CPU : 0) |
                  (engine_flag(info, "PidsLimit") ? CH_CAN_LIMIT_PROCESSES : 0)};
}

/* A rootless daemon has one mapping for all containers, in which the user is root. */
static uid_t inner_uid(const struct engine *engine)
{
    return engine->facts.rootless ? 0 : getuid();
}

static gid_t inner_gid(const struct engine *engine)
{
    return engine->facts.rootless ? 0 : getgid();
}

/* The Docker CLI copies the proxies in its config.json, with any passwords, into each of these
 * variables that --env does not set. "--env=NAME" leaves the variable unset, unless the CLI's own
 * environment has it. In that case "--env=NAME=" makes it empty. */
static void withhold_proxies(ch_strvec *argv)
{
    CH_EACH_STRING (name,
                    CH_LIST("HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY",
                            "http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"))
        ch_strvec_pushf(argv, "--env=%s%s", name, getenv(name) ? "=" : "");
}

static void add_flags(const struct engine *engine, const char *network CH_UNUSED, ch_strvec *argv)
{
    ch_strvec_pushf(argv, "--user=%u:%u", inner_uid(engine), inner_gid(engine));
    if (engine->facts.remapped)
        ch_strvec_push(argv, "--userns=host");
    if (engine->injects_proxies)
        withhold_proxies(argv);
}

static void add_writable_run(const struct engine *engine, ch_strvec *argv)
{
    ch_strvec_pushf(argv, "--tmpfs=/run:uid=%u,gid=%u,mode=755", inner_uid(engine),
                    inner_gid(engine));
}

static const char *fix(const struct engine *engine, const char *complaint)
{
    if (strcasestr(complaint, "permission denied"))
        return "join the group docker (`sudo usermod -aG docker $USER`) and log in again";
    if (engine->context)
        return "start that engine, or choose another with `docker context use`";
    if (ch_getenv("DOCKER_HOST"))
        return "start that engine, or correct DOCKER_HOST";
    return "start Docker's daemon, as with `sudo systemctl start docker`";
}

static const struct engine_dialect docker = {
    .name = "docker",
    .title = "Docker",
    .maps_user_to_root = true,
    .info = CH_LIST("info", "--format={{json .}}"),
    .remove = CH_LIST("rm", "--force", "--volumes"),
    .selectors = CH_LIST("DOCKER_HOST", "DOCKER_CONTEXT"),
    .locate = locate,
    .read_facts = read_facts,
    .add_flags = add_flags,
    .add_writable_run = add_writable_run,
    .fix = fix,
};

static int declare(const ch_host *host, ch_error *err CH_UNUSED)
{
    ((struct engine *)host->state)->dialect = &docker;
    return 0;
}

static const ch_ops ops = {.size = sizeof ops, .declare = declare, ENGINE_OPS};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 10, .name = "docker",
          .help = "Docker, OrbStack, Docker Desktop or Colima", .state_size = sizeof(struct engine),
          .settings = engine_settings, .ops = &ops, .runtime = &engine_runtime_ops)
