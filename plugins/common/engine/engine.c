/*
 * The runtime operations of Docker and Podman, and the code that pauses a running container or adds
 * mounts to it.
 */
#include "parts.h"

#include "util/digest.h"
#include "util/text.h"

static int pause_sandbox(const ch_host *host, const ch_sandbox *sandbox, bool paused, ch_error *err)
{
    struct engine *engine = host->state;
    if (host->pid_of(sandbox) > 0)
        return live_pause(&engine->paused, host->pid_of(sandbox), paused, err);
    CH_AUTO char *name = engine_container(host->place(host->plan_of(sandbox))->id);
    return engine_call(host, CH_LIST(paused ? "pause" : "unpause", name), NULL, err);
}

/* Binds each source once below `folder`. Gives the path of the list for `remount`, or NULL. */
static char *bind_sources(const ch_host *host, const ch_plan *plan, const ch_mount *const *mounts,
                          const char *folder, ch_strvec *argv, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf list = {0};
    for (size_t i = 0; mounts[i]; i++) {
        size_t first = 0;
        while (!ch_equal(mounts[first]->source, mounts[i]->source))
            first++;
        CH_AUTO char *inner = ch_format("/%s/%zu", folder, first);
        if (first == i)
            engine_add_bind(argv, mounts[i]->source, inner, false);
        if (live_list_cover(host, plan, mounts[i], inner, &list, err) < 0)
            return NULL;
    }
    return live_write_list(host->place(plan), "covers", &list, err);
}

/* Adds mounts to a container of an engine that runs as root. Only root may enter its mount
 * namespace, so the engine runs `remount` in a second, privileged container that shares the
 * sandbox's PID namespace. That container uses the sandbox's image but runs no program from it, and
 * the sandbox has no capability with which to reach its process. */
static int cover_from_container(const ch_host *host, const ch_plan *plan,
                                const ch_mount *const *mounts, ch_error *err)
{
    const struct engine *engine = host->state;
    CH_AUTO char *program = ch_format("%s/remount", host->paths->libexec);
    CH_AUTO char *name = engine_container(host->place(plan)->id);
    CH_AUTO_STRBUF ch_strbuf image = {0};
    if (engine_call(host, CH_LIST("container", "inspect", "--format={{.Image}}", name), &image,
                    err) < 0)
        return -1;
    /* Our files are mounted in a folder with a random name. If the image could predict their paths,
     * it could put symlinks there and so choose which program runs with these privileges. */
    CH_AUTO char *folder = ch_random_hex(32);
    CH_AUTO char *inner_program = ch_format("/%s/remount", folder);
    CH_AUTO char *inner_list = ch_format("/%s/list", folder);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    engine_begin_run(engine, "none", &argv);
    ch_strvec_pushf(&argv, "--pid=container:%s", name);
    ch_strvec_push(&argv, "--user=0:0", "--read-only", "--cap-add=SYS_ADMIN",
                   "--cap-add=SYS_CHROOT", "--cap-add=SYS_PTRACE", "--cap-add=DAC_READ_SEARCH",
                   "--security-opt=apparmor=unconfined", "--security-opt=seccomp=unconfined");
    engine_add_bind(&argv, program, inner_program, false);
    CH_AUTO char *list = bind_sources(host, plan, mounts, folder, &argv, err);
    if (!list)
        return -1;
    engine_add_bind(&argv, list, inner_list, false);
    ch_strvec_push(&argv, "--entrypoint", inner_program, ch_trim(image.data), "/proc/1/ns/mnt",
                   inner_list);
    /* Skip the first word, the CLI's path, since engine_call() adds that itself. */
    return engine_call(host, ch_strvec_list(&argv) + 1, NULL, err);
}

static int cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *const *mounts,
                 ch_error *err)
{
    const struct engine *engine = host->state;
    if (host->pid_of(sandbox) <= 0)
        return ch_fail(err, "the sandbox is on another kernel, so its mounts cannot be changed");
    if (engine->facts.rootless || geteuid() == 0)
        return live_cover(host, sandbox, mounts, err);
    return cover_from_container(host, host->plan_of(sandbox), mounts, err);
}

void engine_release(const ch_host *host)
{
    struct engine *engine = host->state;
    cJSON_Delete(engine->info);
    paused_free(&engine->paused);
}

const ch_runtime_ops engine_runtime_ops = {
    .size = sizeof engine_runtime_ops,
    .can = CH_CAN_IMAGES | CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK | CH_CAN_OPEN_NETWORK |
           CH_CAN_LIMIT_MEMORY | CH_CAN_LIMIT_CPU | CH_CAN_LIMIT_PROCESSES | CH_CAN_ENGINE_FLAGS,
    .probe = engine_probe,
    .launch = engine_launch,
    .explain = engine_explain,
    .finish = engine_finish,
    .pause = pause_sandbox,
    .cover_all = cover,
    .stream = engine_stream,
    .describe_sandbox = engine_describe_sandbox,
    .describe_engine = engine_describe,
    .inspect_image = engine_inspect,
    .pull_image = engine_pull,
    .build_image = engine_build,
    .prune_images = engine_prune,
    .needs_copies = engine_needs_copies,
    .open_volume = engine_open_volume,
    .serve_volume = engine_serve_volume,
    .find_volume = engine_find_volume,
    .close_volume = engine_close_volume,
};
