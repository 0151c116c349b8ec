/* The mounts and hidden paths that the user asks for, by flag or in mounts.conf. */
#include "mount/extra/extra.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

/* The context for handling mount specs: their layer and base folder, and the plan or the list of
 * effects that receives them. */
typedef struct spec_context {
    const ch_host *host;
    ch_layer layer;
    const char *base;
    ch_plan *plan;
    ch_effects *effects;
} spec_context;

static const char *const flag_settings[] = {
    [CH_ACCESS_READ_ONLY] = "mounts.read_only",
    [CH_ACCESS_READ_WRITE] = "mounts.read_write",
    [CH_ACCESS_HIDDEN] = "mounts.hidden",
};

char *extra_written_path(const ch_host *host, const mount_spec *spec, const char *base)
{
    CH_AUTO char *whole = ch_path_expand(spec->host, host->paths->home, base);
    return ch_path_normalise(whole);
}

char *extra_resolved_path(const ch_host *host, const mount_spec *spec, const char *base)
{
    CH_AUTO char *whole = ch_path_expand(spec->host, host->paths->home, base);
    return ch_path_resolve(whole);
}

const char *extra_base_of(const ch_host *host, const ch_source *source)
{
    return source->layer == CH_LAYER_PARENT ? source->base : host->paths->current;
}

int extra_check_destination(const ch_host *host, const mount_spec *spec, bool renew, ch_error *err)
{
    CH_AUTO char *written = extra_written_path(host, spec, host->paths->current);
    CH_AUTO char *resolved = extra_resolved_path(host, spec, host->paths->current);
    /* A relative path means something else in each project, so no earlier value can be trusted. Ask
     * if a symlink leads it out of the current folder. */
    bool relative = spec->host[0] != '/' && spec->host[0] != '~';
    if (relative && !ch_equal(written, resolved) && !ch_path_below(resolved, host->paths->current))
        return danger_confirm(host, resolved, "what a link in this project leads to", err);
    CH_AUTO char *key = ch_format("the saved mount %s", written);
    ch_pin pin = {
        .size = sizeof pin, .key = key, .value = resolved, .global = true, .renew = renew};
    return host->pin(host, &pin, err);
}

/* A named sandbox reuses its --mount flags at each start, and may have replaced part of the path
 * with a symlink since the last one. So a change in the resolved path needs approval. */
static int check_remembered(const spec_context *from, const mount_spec *spec, const char *source,
                            ch_error *err)
{
    const ch_host *host = from->host;
    if (from->layer != CH_LAYER_FLAG || !host->request->sandbox)
        return 0;
    CH_AUTO char *written = extra_written_path(host, spec, from->base);
    CH_AUTO char *key =
        ch_format("the mount %s of the sandbox %s", written, host->request->sandbox);
    return host->pin(
        host, &(ch_pin){.size = sizeof(ch_pin), .key = key, .value = source, .global = true}, err);
}

static int add_mount(const spec_context *from, const mount_spec *spec, const char *origin,
                     ch_error *err)
{
    const ch_host *host = from->host;
    CH_AUTO char *source = extra_resolved_path(host, spec, from->base);
    if (check_remembered(from, spec, source, err) < 0)
        return -1;
    if (access(source, F_OK) < 0) {
        host->say(host, CH_LEVEL_WARNING, "%s: %s is not mounted: %s", origin, source,
                  errno == ENOENT ? "it does not exist" : strerror(errno));
        return 0;
    }
    if (from->layer == CH_LAYER_GLOBAL && extra_check_destination(host, spec, false, err) < 0)
        return -1;
    const char *target = spec->target ? spec->target : host->sandbox_path(host, source);
    const ch_mount *old = ch_mount_holding(host, from->plan, target);
    const char *displaced = old && ch_equal(old->target, target) ? old->entry.role : NULL;
    if (ch_equal(displaced, CH_ROLE_STATE) && spec->access != CH_ACCESS_READ_WRITE)
        return ch_fail(err,
                       "%s: the agent must be able to write its state in %s; mount only the parts "
                       "that you want, such as %s/skills:%s/skills, or add :rw",
                       origin, target, spec->host, target);
    /* The path as it was written may lead to the source through a symlink. */
    CH_AUTO char *written = extra_written_path(host, spec, from->base);
    if (!ch_equal(written, source) && !ch_is_system_path(written) &&
        !ch_path_below(written, host->paths->current) &&
        CH_ADD(host, from->plan, err, ch_symlink, .path = written, .target = target) < 0)
        return -1;
    bool workspace = ch_equal(displaced, CH_ROLE_WORKSPACE) && ch_equal(old->source, source);
    return CH_ADD(host, from->plan, err, ch_mount, .entry.layer = from->layer,
                  .entry.origin = origin,
                  .entry.role = workspace ? CH_ROLE_WORKSPACE : CH_ROLE_EXTRA, .source = source,
                  .target = target, .access = spec->access);
}

static int add_spec(void *data, const mount_spec *spec, CH_UNUSED const char *line,
                    const char *origin, ch_error *err)
{
    const spec_context *from = data;
    if (spec && spec->access == CH_ACCESS_HIDDEN)
        return CH_ADD(from->host, from->plan, err, ch_hide, .entry.layer = from->layer,
                      .entry.origin = origin, .pattern = spec->host, .base = from->base);
    return spec && from->layer != CH_LAYER_PARENT ? add_mount(from, spec, origin, err) : 0;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    spec_context from = {.host = host, .plan = plan};
    CH_EACH_SOURCE (source, host, MOUNTS_FILE) {
        from.layer = source->layer;
        from.base = extra_base_of(host, source);
        if (spec_each_line(source, add_spec, &from, err) < 0)
            return -1;
    }
    from.layer = CH_LAYER_FLAG;
    for (size_t level = 0; level < CH_COUNT(flag_settings); level++) {
        CH_EACH_VALUE (value, host, flag_settings[level]) {
            AUTO_SPEC mount_spec spec = {0};
            from.base = value->base;
            if (spec_parse(value->text, (ch_access)level, &spec, err) < 0)
                return ch_fail_within(err, "%s", value->origin);
            if (add_spec(&from, &spec, value->text, value->origin, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int describe_spec(void *data, const mount_spec *spec, CH_UNUSED const char *line,
                         CH_UNUSED const char *origin, CH_UNUSED ch_error *err)
{
    const spec_context *from = data;
    if (spec && spec->access == CH_ACCESS_HIDDEN) {
        from->host->effect(from->effects, CH_EFFECT_PROTECTION, "hide %s", spec->host);
    } else if (spec && from->layer != CH_LAYER_PARENT) {
        CH_AUTO char *source = extra_resolved_path(from->host, spec, from->base);
        from->host->effect(from->effects, CH_EFFECT_GRANT, "mount %s %s%s%s", source,
                           spec_access_name(spec->access), spec->target ? " at " : "",
                           spec->target ? spec->target : "");
    }
    return 0;
}

static int describe(const ch_host *host, const ch_source *source, ch_effects *effects,
                    ch_error *err)
{
    spec_context from = {.host = host,
                         .layer = source->layer,
                         .base = extra_base_of(host, source),
                         .effects = effects};
    return spec_each_line(source, describe_spec, &from, err);
}

#define FLAG_SETTING(setting, text)                                                                \
    CH_SETTING(.name = (setting), .flags = CH_SETTING_LIST | CH_SETTING_ONLY_FLAG, .help = (text))
#define MOUNT_OPTION(...) CH_OPTION(.group = "Mounts", .flags = CH_OPTION_PATH, __VA_ARGS__)

static const ch_setting settings[] = {
    FLAG_SETTING("mounts.read_only", "paths to mount read-only"),
    FLAG_SETTING("mounts.read_write", "paths to mount read-write"),
    FLAG_SETTING("mounts.hidden", "paths and patterns to hide"),
    {0},
};

static const ch_option options[] = {
    MOUNT_OPTION(.name = "--mount", .prominence = CH_HELP_NAMED, .argument = "SPEC",
                 .setting = "mounts.read_only",
                 .help = "mount HOST[:CONTAINER][:ro|:rw|:deny], read-only by default"),
    MOUNT_OPTION(.name = "--mount-rw", .prominence = CH_HELP_NAMED, .argument = "SPEC",
                 .setting = "mounts.read_write", .help = "mount a path read-write"),
    MOUNT_OPTION(.name = "--mount-deny", .prominence = CH_HELP_NAMED, .argument = "PATH",
                 .setting = "mounts.hidden",
                 .help = "hide a path, or a pattern such as '**/.env', in every mount"),
    CH_OPTION(.group = "Mounts", .name = "--list-mounts", .prominence = CH_HELP_NAMED,
              .action = CH_ACTION_RUN, .run = saved_list, .help = "list the saved mounts"),
    MOUNT_OPTION(.name = "--save-mount", .argument = "SPEC", .action = CH_ACTION_RUN,
                 .run = saved_add, .layer = CH_LAYER_LOCAL, .help = "save a mount for this folder"),
    MOUNT_OPTION(.name = "--save-mount-global", .argument = "SPEC", .action = CH_ACTION_RUN,
                 .run = saved_add, .layer = CH_LAYER_GLOBAL,
                 .help = "save a mount for every folder"),
    MOUNT_OPTION(.name = "--remove-mount", .argument = "PATH", .action = CH_ACTION_RUN,
                 .run = saved_remove, .help = "remove a saved mount, local and global"),
    {0},
};

static const ch_file files[] = {
    CH_FILE(.name = MOUNTS_FILE, .flags = CH_FILE_INHERITED, .describe = describe),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .adjust = danger_check_plan,
                           .prepare = dangling_note_symlinks};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 20, .name = "extra",
          .help = "further mounts, and paths to hide", .options = options, .settings = settings,
          .files = files, .ops = &ops)
