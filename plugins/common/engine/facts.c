/* Whether an engine works, and what it is. */
#include "parts.h"

#include "util/socket.h"
#include "util/text.h"

#include <sys/utsname.h>

#define FIX_LEAD "\nTo fix it, "

/* Products that run an engine in a virtual machine. Each is recognised by a substring of the
 * engine's context, endpoint, operating system or host name. */
static const struct {
    const char *mark;
    const char *product;
} machines[] = {
    {"orbstack", "OrbStack"},
    {"desktop-linux", "Docker Desktop"},
    {"docker-desktop", "Docker Desktop"},
    {"Docker Desktop", "Docker Desktop"},
    {"colima", "Colima"},
    {"rancher-desktop", "Rancher Desktop"},
    {"podman-machine", "Podman machine"},
    {"podman/machine", "Podman machine"},
};

static int fail_unusable(const struct engine *engine, ch_error *err)
{
    const char *fix = engine->dialect->fix(engine, err->message);
    ch_error_prefix(err, "%s does not work", engine->dialect->title);
    return ch_fail_adding(err, FIX_LEAD "%s", fix);
}

static int ask_for_info(const ch_host *host, cJSON **info, ch_error *err)
{
    const struct engine *engine = host->state;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (engine->speaks_docker ? engine_get(engine, "/info", &text, err) < 0
                              : engine_call(host, engine->dialect->info, &text, err) < 0)
        return -1;
    *info = cJSON_Parse(text.data);
    /* `docker info` may exit with 0 although it could not reach the server. */
    const cJSON *complaint = cJSON_GetArrayItem(engine_member(*info, "ServerErrors"), 0);
    struct engine_facts facts = {0};
    engine->dialect->read_facts(host, *info, &facts);
    if (cJSON_IsString(complaint))
        return ch_fail(err, "%s", complaint->valuestring);
    if (!*facts.version)
        return ch_fail(err, "it does not give its version, but says: %.300s", ch_trim(text.data));
    /* Proxy URLs may hold passwords, and this JSON is about to be cached on disk. */
    cJSON_DeleteItemFromObject(*info, "HttpProxy");
    cJSON_DeleteItemFromObject(*info, "HttpsProxy");
    return 0;
}

/* A new CLI, a restarted service or another store makes the cached facts stale. */
static char *facts_stamp(const struct engine *engine)
{
    CH_AUTO char *program = engine_stamp(engine->cli[0]);
    CH_AUTO char *service = engine_stamp(engine_socket(engine));
    CH_AUTO_STRVEC ch_strvec parts = {0};
    ch_strvec_push(&parts, program, service);
    CH_EACH_STRING (name, CH_LIST("CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF", "XDG_DATA_HOME"))
        ch_strvec_push(&parts, getenv(name));
    return ch_list_join(ch_strvec_list(&parts), " ");
}

int engine_learn(const ch_host *host, bool fresh, ch_error *err)
{
    struct engine *engine = host->state;
    if (engine_locate(host, err) < 0)
        return -1;
    if (engine->info && (engine->info_is_fresh || !fresh))
        return 0;
    CH_AUTO char *stamp = facts_stamp(engine);
    ENGINE_JSON cJSON *info = fresh ? NULL : engine_recall(host, "info", stamp);
    if (!info) {
        if (ask_for_info(host, &info, err) < 0) {
            if (fresh)
                engine_remember(host, "info", stamp, NULL);
            return fail_unusable(engine, err);
        }
        engine_remember(host, "info", stamp, info);
        engine->info_is_fresh = true;
    }
    cJSON_Delete(engine->info);
    engine->info = CH_TAKE(info);
    engine->facts = (struct engine_facts){0};
    engine->dialect->read_facts(host, engine->info, &engine->facts);
    return 0;
}

int engine_probe(const ch_host *host, ch_error *err)
{
    const struct engine *engine = host->state;
    if (engine_learn(host, false, err) < 0)
        return -1;
    if (engine->info_is_fresh || !engine->facts.served)
        return 0;
    /* The facts came from the cache, and the service may have stopped since. */
    CH_AUTO_STRBUF ch_strbuf reply = {0};
    ch_error ignored;
    if (engine_socket(engine) && engine_get(engine, "/_ping", &reply, &ignored) == 200)
        return 0;
    return engine_learn(host, true, err);
}

static const char *machine_product(const struct engine *engine)
{
    const char *clues[] = {engine->context, engine->endpoint, engine->facts.system,
                           engine->facts.hostname};
    for (size_t clue = 0; clue < CH_COUNT(clues); clue++)
        for (size_t i = 0; clues[clue] && i < CH_COUNT(machines); i++)
            if (strstr(clues[clue], machines[i].mark))
                return machines[i].product;
    return NULL;
}

/*
 * Whether a Unix socket in a bind mount will work, which needs the engine to bind the same folder
 * that we see. Equal kernel releases and host names show that the endpoint is not a tunnel, and the
 * mounts of the engine's process show what it would bind. In doubt this returns false, and the link
 * then uses a stream, which is slower but always works.
 */
static bool is_on_our_kernel(const ch_host *host CH_UNUSED)
{
#ifdef __linux__
    const struct engine *engine = host->state;
    struct utsname ours;
    if (!engine->facts.served)
        return true;
    if (!engine_socket(engine) || uname(&ours) < 0 ||
        !ch_equal(ours.release, engine->facts.kernel) ||
        !ch_equal(ours.nodename, engine->facts.hostname))
        return false;
    ch_error ignored;
    struct ucred peer;
    socklen_t size = sizeof peer;
    CH_AUTO_FD int fd = ch_unix_connect(engine_socket(engine), &ignored);
    return fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           engine_shares_folder(peer.pid, host->paths->runs);
#else
    return false;
#endif
}

static const char *image_architecture(const char *machine)
{
    return ch_equal(machine, "x86_64") ? "amd64" : ch_equal(machine, "aarch64") ? "arm64" : machine;
}

int engine_describe(const ch_host *host, ch_engine *description, ch_error *err)
{
    const struct engine *engine = host->state;
    if (engine_learn(host, false, err) < 0)
        return -1;
    const char *machine = machine_product(engine);
    *description = (ch_engine){
        .size = sizeof *description,
        .name = engine->dialect->name,
        .product = machine
                       ? machine
                       : host->keep(host, "%s %s", engine->dialect->title, engine->facts.version),
        .cli = engine->cli,
        .endpoint = engine->endpoint,
        .architecture = host->keep(host, "%s", image_architecture(engine->facts.architecture)),
        .same_kernel = is_on_our_kernel(host),
        .user_is_root = engine->facts.rootless && engine->dialect->maps_user_to_root,
        .rootless = engine->facts.rootless};
    return 0;
}

void engine_doctor(const ch_host *host)
{
    const struct engine *engine = host->state;
    CH_AUTO char *program = ch_find_program(engine->dialect->name);
    ch_engine found;
    ch_error err;
    if (!program) {
        host->finding(host, CH_LEVEL_INFO,
                      host->keep(host, "%s is not installed", engine->dialect->title), NULL);
    } else if (engine_learn(host, true, &err) < 0 || engine_describe(host, &found, &err) < 0) {
        char *fix = strstr(err.message, FIX_LEAD);
        if (fix)
            *fix = '\0';
        host->finding(host, CH_LEVEL_WARNING, err.message, fix ? fix + strlen(FIX_LEAD) : NULL);
    } else {
        host->finding(
            host, CH_LEVEL_INFO,
            host->keep(host, "%s works%s%s", found.product, found.rootless ? ", rootless" : "",
                       found.same_kernel ? "" : ", with connections relayed through the engine"),
            NULL);
    }
}
