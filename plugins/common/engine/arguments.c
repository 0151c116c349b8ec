/* Turns a plan into the command line of `run`. */
#include "parts.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/statvfs.h>

static const struct {
    uint32_t ability;
    const char *name;
} resources[] = {
    [CH_RESOURCE_MEMORY] = {CH_CAN_LIMIT_MEMORY, "memory"},
    [CH_RESOURCE_CPU] = {CH_CAN_LIMIT_CPU, "CPU"},
    [CH_RESOURCE_PROCESSES] = {CH_CAN_LIMIT_PROCESSES, "processes"},
};

char *engine_container(const char *id)
{
    return ch_format("copilot_here-%s", id);
}

/* The default detach keys swallow Ctrl-P, so turn them off. An engine that runs as a service does
 * not accept an empty value, so it gets a sequence that nobody types. */
const char *engine_detach_flag(const struct engine *engine)
{
    return engine->facts.served ? "--detach-keys=ctrl-^,ctrl-@,ctrl-^,ctrl-@" : "--detach-keys=";
}

/* The value of --mount is a line of CSV. Its fields may not end in a space, but "/." may follow. */
static void add_field(ch_strbuf *line, const char *key, const char *path)
{
    bool quoted = strpbrk(path, ",\"\n") != NULL;
    ch_strbuf_printf(line, ",%s%s=", quoted ? "\"" : "", key);
    for (const char *at = path; *at; at++)
        ch_strbuf_add(line, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    if (isspace((unsigned char)path[strlen(path) - 1]))
        ch_strbuf_puts(line, "/.");
    ch_strbuf_puts(line, quoted ? "\"" : "");
}

void engine_add_bind(ch_strvec *argv, const char *source, const char *target, bool writable)
{
    ch_strbuf line = {0};
    ch_strbuf_puts(&line, "type=bind");
    add_field(&line, "source", source);
    add_field(&line, "target", target);
    ch_strbuf_puts(&line, writable ? "" : ",readonly");
    ch_strvec_push(argv, "--mount");
    ch_strvec_adopt(argv, ch_strbuf_take(&line));
}

/* gVisor empties a file in a read-only folder when it is opened with O_TRUNC, and only then refuses
 * the call. So such a folder is given as a nameless volume, which Docker binds read-only on the
 * host. `source` is the engine's path of what is `local` here. */
static void add_mount(const ch_host *host, const ch_plan *plan, const char *local,
                      const char *source, const char *target, bool writable, ch_strvec *argv)
{
    const struct engine *engine = host->state;
    if (writable || engine->dialect->gvisor_read_only_flag || !engine_uses_gvisor(host, plan) ||
        !ch_is_folder(local)) {
        engine_add_bind(argv, source, target, writable);
        return;
    }
    ch_strbuf line = {0};
    ch_strbuf_puts(&line, "type=volume,volume-nocopy,volume-driver=local,volume-opt=type=none,"
                          "\"volume-opt=o=bind,ro\"");
    add_field(&line, "volume-opt=device", source);
    add_field(&line, "target", target);
    ch_strvec_push(argv, "--mount");
    ch_strvec_adopt(argv, ch_strbuf_take(&line));
}

static bool is_writable_mount(const char *point)
{
    struct statvfs facts;
    return statvfs(point, &facts) == 0 && !(facts.f_flag & ST_RDONLY);
}

/* An engine makes only the top of a bind read-only, and rootless it may leave out the mounts below
 * the top. So each of those gets a bind of its own. */
static void add_submounts(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                          const ch_strvec *points, ch_strvec *argv)
{
    const struct engine *engine = host->state;
    bool writable = mount->access == CH_ACCESS_READ_WRITE;
    if (writable && !engine->facts.rootless)
        return;
    for (size_t i = 0; i < points->count; i++) {
        const char *point = points->items[i];
        const char *rest = ch_path_below(point, mount->source);
        if (!rest || !*rest || (i > 0 && strcmp(point, points->items[i - 1]) == 0))
            continue;
        CH_AUTO char *target = ch_path_join(mount->target, rest);
        bool hidden_by_later_mount = access(point, F_OK) < 0 && errno == ENOENT;
        if (!hidden_by_later_mount && ch_mount_holding(host, plan, target) == mount)
            add_mount(host, plan, point, point, target, writable && is_writable_mount(point), argv);
    }
}

static int add_mounts(const ch_host *host, const ch_plan *plan, ch_strvec *argv, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec points = {0};
    engine_list_mounts(&points);
    ch_strvec_sort(&points);
    CH_EACH (ch_mount, mount, host, plan) {
        /* The engine's CSV parser would turn CR LF into LF, and so mount another path. */
        if (strstr(mount->source, "\r\n") || strstr(mount->target, "\r\n"))
            return ch_fail(err, "an engine cannot mount %s, whose name holds CR LF; rename it",
                           mount->source);
        /* Engines pass paths on as JSON, which would replace bytes that are not valid UTF-8. */
        if (!ch_is_utf8(mount->source) || !ch_is_utf8(mount->target))
            return ch_fail(err,
                           "an engine cannot mount %s, for %s, since that path is not UTF-8; "
                           "rename it, or use --runtime bwrap",
                           ch_is_utf8(mount->source) ? mount->target : mount->source,
                           mount->entry.origin);
        CH_AUTO char *copy = mount->in_volume ? engine_copy_path(host, mount) : NULL;
        add_mount(host, plan, mount->source, copy ? copy : mount->source, mount->target,
                  mount->access == CH_ACCESS_READ_WRITE, argv);
        if (!copy)
            add_submounts(host, plan, mount, &points, argv);
    }
    return 0;
}

/* An engine without the cgroup controller would accept the flag and drop the limit. */
static int add_limit(const ch_host *host, const ch_limit *limit, ch_strvec *argv, ch_error *err)
{
    const struct engine *engine = host->state;
    uint32_t ability = resources[limit->resource].ability;
    if (!(engine->facts.limits & ability) && engine_learn(host, true, err) < 0)
        return -1;
    if (!(engine->facts.limits & ability))
        return ch_fail(err,
                       "%s cannot limit %s here, as %s asks: it lacks that cgroup controller; "
                       "give it the controller, or drop the limit",
                       engine->dialect->title, resources[limit->resource].name,
                       limit->entry.origin);
    if (limit->resource == CH_RESOURCE_CPU)
        ch_strvec_pushf(argv, "--cpus=%" PRIu64 ".%03" PRIu64, limit->amount / 1000,
                        limit->amount % 1000);
    else
        ch_strvec_pushf(argv, "--%s=%" PRIu64,
                        limit->resource == CH_RESOURCE_MEMORY ? "memory" : "pids-limit",
                        limit->amount);
    return 0;
}

static bool needs_writable_run(const ch_host *host, const ch_plan *plan)
{
    CH_EACH (ch_gate, gate, host, plan)
        if (gate->path)
            return true;
    return CH_FIRST(ch_image, host, plan)->sudo;
}

static const char *network_name(const ch_host *host, const ch_plan *plan)
{
    const ch_engine_network *chosen = CH_FIRST(ch_engine_network, host, plan);
    return ch_network_of(host, plan) != CH_NETWORK_OPEN ? "none" : chosen ? chosen->name : NULL;
}

void engine_begin_run(const struct engine *engine, const char *network, ch_strvec *argv)
{
    ch_strvec_extend(argv, engine->cli);
    /* Without label=disable, SELinux would deny the sandbox each folder that has not been
     * relabelled, and relabelling would change the user's folder permanently. Without SELinux the
     * flag does nothing. */
    ch_strvec_push(argv, "run", "--rm", "--pull=never", "--log-driver=none", "--no-healthcheck",
                   "--init=false", "--workdir=/", "--cap-drop=ALL",
                   "--security-opt=no-new-privileges", "--security-opt=label=disable");
    if (network)
        ch_strvec_pushf(argv, "--network=%s", network);
    engine->dialect->add_flags(engine, network, argv);
}

int engine_run_arguments(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                         ch_strvec *argv, ch_error *err)
{
    const struct engine *engine = host->state;
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    if (!image)
        return ch_fail(err, "%s needs an image; name one with --image", engine->dialect->title);
    CH_AUTO char *name = engine_container(host->place(plan)->id);
    engine_begin_run(engine, network_name(host, plan), argv);
    ch_strvec_push(argv, "--name", name, "--sig-proxy=false", engine_detach_flag(engine),
                   "--interactive");
    engine_add_account(host, plan, argv);
    if (engine_oci_runtime(host, plan))
        ch_strvec_pushf(argv, "--runtime=%s", engine_oci_runtime(host, plan));
    if (engine_uses_gvisor(host, plan))
        ch_strvec_push(argv, engine->dialect->gvisor_read_only_flag);
    if (needs_writable_run(host, plan))
        engine->dialect->add_writable_run(engine, argv);
    if (add_mounts(host, plan, argv, err) < 0)
        return -1;
    CH_EACH (ch_limit, limit, host, plan)
        if (add_limit(host, limit, argv, err) < 0)
            return -1;
    CH_EACH (ch_engine_flag, flag, host, plan)
        ch_strvec_extend(argv, flag->argv);
    /* Setting the entry point also drops the image's command. */
    ch_strvec_push(argv, "--entrypoint", launch->argv[0], "--", image->reference);
    ch_strvec_extend(argv, launch->argv + 1);
    return 0;
}
