/*
 * Finds out which OCI runtime (runc, gVisor, Kata and so on) an engine will use, since that decides
 * whether a container shares the host's kernel.
 */
#include "parts.h"

#include "util/entries.h"
#include "util/path.h"
#include "util/text.h"

/* Each is recognised by a substring of its program's name; the first match counts. */
static const struct {
    const char *mark;
    ch_wall wall;
} known[] = {
    {"runsc", CH_WALL_USER_SPACE_KERNEL}, {"gvisor", CH_WALL_USER_SPACE_KERNEL},
    {"kata", CH_WALL_VIRTUAL_MACHINE},    {"krun", CH_WALL_VIRTUAL_MACHINE},
    {"runc", CH_WALL_NAMESPACES},         {"crun", CH_WALL_NAMESPACES},
    {"youki", CH_WALL_NAMESPACES},        {"nvidia", CH_WALL_NAMESPACES},
};

const char *engine_oci_runtime(const ch_host *host, const ch_plan *plan)
{
    /* A sandbox with no command that joins a container's network only connects to that container's
     * ports, which it could not do from another kernel. */
    const ch_engine_network *network = CH_FIRST(ch_engine_network, host, plan);
    if (network && ch_skip_prefix(network->name, "container:") && !CH_FIRST(ch_command, host, plan))
        return NULL;
    return ch_setting_text(host, "engine.oci_runtime");
}

/* SANDBOX_FLAGS come last on the command line, and so win. */
static const char *name_asked_for(const ch_host *host, const ch_plan *plan)
{
    const char *name = engine_oci_runtime(host, plan);
    CH_EACH (ch_engine_flag, flag, host, plan) {
        const char *rest = flag->argv[0] ? ch_skip_prefix(flag->argv[0], "--runtime") : NULL;
        if (rest && (!*rest || *rest == '='))
            name = *rest ? rest + 1 : flag->argv[1];
    }
    return name;
}

/* Returns the program that Docker has registered under a runtime's name, which is more reliable
 * than the name. If there is none, it returns the name. */
static const char *program_behind(const struct engine *engine, const char *name)
{
    const cJSON *entry =
        cJSON_GetObjectItemCaseSensitive(engine_member(engine->info, "Runtimes"), name);
    CH_EACH_STRING (key, CH_LIST("path", "runtimeType"))
        if (*engine_text(entry, key))
            name = engine_text(entry, key);
    return ch_path_name(name);
}

/* Gives false if the program is none that we know. `asked` is NULL for the engine's default. */
static bool find_wall(const struct engine *engine, const char *asked, ch_wall *wall)
{
    const char *name = asked ? asked : engine_text(engine->info, "DefaultRuntime");
    const char *program =
        program_behind(engine, *name ? name : engine_text(engine->info, "host.ociRuntime.name"));
    size_t i = 0;
    while (i < CH_COUNT(known) && !strstr(program, known[i].mark))
        i++;
    *wall = i < CH_COUNT(known) ? known[i].wall : CH_WALL_NAMESPACES;
    return i < CH_COUNT(known);
}

bool engine_uses_gvisor(const ch_host *host, const ch_plan *plan)
{
    ch_wall wall;
    return find_wall(host->state, name_asked_for(host, plan), &wall) &&
           wall == CH_WALL_USER_SPACE_KERNEL;
}

int engine_describe_sandbox(const ch_host *host, const ch_plan *plan, ch_sandbox_facts *facts,
                            ch_error *err)
{
    const struct engine *engine = host->state;
    const char *asked = name_asked_for(host, plan);
    if (engine_learn(host, false, err) < 0)
        return -1;
    (void)find_wall(engine, asked, &facts->wall);
    /* The engine's settings may have changed, so cached facts never prove a separate kernel. */
    if (facts->wall != CH_WALL_NAMESPACES && engine_learn(host, true, err) < 0)
        return -1;
    /* Clearing `same_kernel` makes the link use a stream. That works with any OCI runtime, so it is
     * also used when an unknown one was asked for. */
    bool is_known = find_wall(engine, asked, &facts->wall);
    if (is_known ? facts->wall != CH_WALL_NAMESPACES : asked != NULL)
        facts->same_kernel = false;
    return 0;
}
