/* Turns the "mounts" and "forwardPorts" of devcontainer.json into entries of the plan. */
#include "mounts.h"

#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"
#include "variables.h"

#define ROLE_VOLUME "devcontainer-volume"
#define VOLUMES_FOLDER "devcontainer-volumes-1" /* in the user's state folder */

struct mount_request {
    const char *type, *source, *target;
    bool read_only;
};

static int read_field(struct mount_request *mount, const char *key, const char *value,
                      ch_error *err)
{
    if (ch_equal_any_case(key, "type"))
        mount->type = value;
    else if (ch_list_has_any_case(CH_LIST("source", "src"), key))
        mount->source = value;
    else if (ch_list_has_any_case(CH_LIST("target", "destination", "dst"), key))
        mount->target = value;
    else if (ch_list_has_any_case(CH_LIST("readonly", "ro"), key))
        mount->read_only = !ch_list_has_any_case(CH_LIST("false", "0"), value);
    else if (!ch_equal_any_case(key, "consistency"))
        return ch_fail(err, "a mount's option \"%s\" is not supported; remove it", key);
    return 0;
}

/* A mount is an object, or a string as Docker's --mount takes it. */
static int read_mount(const ch_host *host, const struct config *config, const cJSON *item,
                      struct mount_request *mount, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec fields = {0};
    *mount = (struct mount_request){.type = "volume"};
    ch_strvec_split(&fields, cJSON_GetStringValue(item), ",");
    CH_EACH_STRING (field, ch_strvec_list(&fields)) {
        CH_AUTO char *key = ch_copy_n(field, strcspn(field, "="));
        const char *value = field[strlen(key)] ? field + strlen(key) + 1 : "true";
        if (read_field(mount, key, variables_expand(host, config, value), err) < 0)
            return -1;
    }
    JSON_EACH (field, cJSON_IsObject(item) ? item : NULL)
        if (read_field(mount, field->string, variables_text(host, config, field), err) < 0)
            return -1;
    if (!mount->target || *mount->target != '/')
        return ch_fail(err, "each mount needs a \"target\" that is an absolute path");
    CH_AUTO char *target = ch_path_normalise(mount->target);
    if (ch_is_reserved_target(target))
        return ch_fail(err, "the sandbox needs %s for itself; choose another \"target\"", target);
    if (!mount->type || !ch_list_has(CH_LIST("bind", "volume", "tmpfs"), mount->type))
        return ch_fail(err, "the mount at %s needs the type bind, volume or tmpfs", mount->target);
    if (ch_equal(mount->type, "bind") && (!mount->source || *mount->source != '/'))
        return ch_fail(err, "the mount at %s needs a \"source\" that is an absolute path",
                       mount->target);
    return 0;
}

/* Gives 0 for a port of another container, such as "db:5432". */
static uint32_t port_of(const cJSON *item)
{
    const char *text = cJSON_GetStringValue(item);
    const char *local = text ? ch_skip_prefix(text, "localhost:") : NULL;
    uint64_t port = 0;
    if (text && !ch_parse_number(local ? local : text, UINT16_MAX, &port))
        return 0;
    if (text)
        return (uint32_t)port;
    return item->valueint > 0 && item->valueint <= UINT16_MAX ? (uint32_t)item->valueint : 0;
}

int mounts_describe(const ch_host *host, const struct config *config, ch_strbuf *lines,
                    ch_error *err)
{
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "mounts")) {
        struct mount_request mount;
        if (read_mount(host, config, item, &mount, err) < 0)
            return ch_fail_within(err, "%s", config->path);
        CH_AUTO char *line = ch_format(
            "mount %s at %s, %s", ch_equal(mount.type, "bind") ? mount.source : "a private folder",
            mount.target, mount.read_only ? "read-only" : "read-write");
        CH_AUTO char *plain = ch_printable(line, false);
        ch_strbuf_printf(lines, "\n- %s", plain);
    }
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "forwardPorts")) {
        if (!port_of(item))
            return ch_fail(err,
                           "%s: forwardPorts may hold only the sandbox's own ports, as numbers",
                           config->path);
        ch_strbuf_printf(lines, "\n- publish port %u on this machine's loopback", port_of(item));
    }
    return 0;
}

/* Returns the host's path for a mount. A named volume is a folder that is kept between runs, for
 * this project alone. An unnamed volume or a tmpfs is a folder that is removed with the run. */
static char *source_of(const ch_host *host, const ch_plan *plan, const struct mount_request *mount)
{
    if (ch_equal(mount->type, "bind"))
        return ch_path_normalise(mount->source);
    bool is_named_volume = ch_equal(mount->type, "volume") && mount->source && *mount->source;
    const char *name = is_named_volume ? mount->source : mount->target;
    CH_AUTO char *key = ch_digest(name, strlen(name));
    if (is_named_volume)
        return ch_format("%s/" VOLUMES_FOLDER "/%s/%.32s", host->paths->state,
                         host->paths->project_id, key);
    return ch_format("%s/volumes/%.32s", host->place(plan)->folder, key);
}

int mounts_add(const ch_host *host, ch_plan *plan, const struct config *config, ch_error *err)
{
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "mounts")) {
        struct mount_request mount;
        if (read_mount(host, config, item, &mount, err) < 0)
            return -1;
        bool binds = ch_equal(mount.type, "bind");
        CH_AUTO char *written = source_of(host, plan, &mount);
        CH_AUTO char *source = ch_path_resolve(written);
        CH_AUTO char *target = ch_path_normalise(mount.target);
        /* The user approved the path as written, but a sandbox may since have made it a symlink. So
         * a path that resolves to somewhere else needs approval too. */
        const ch_pin resolved_source = {
            .size = sizeof resolved_source,
            .key = host->keep(host, "where the dev container's mount %s leads", written),
            .value = source,
            .first = written};
        if ((binds && host->pin(host, &resolved_source, err) < 0) ||
            CH_ADD(host, plan, err, ch_mount, .entry.layer = CH_LAYER_LOCAL,
                   .entry.origin = config->path, .entry.role = binds ? CH_ROLE_EXTRA : ROLE_VOLUME,
                   .source = source, .target = target,
                   .access = mount.read_only ? CH_ACCESS_READ_ONLY : CH_ACCESS_READ_WRITE,
                   .protection = binds ? CH_PROTECTION_FULL : CH_PROTECTION_NONE) < 0)
            return -1;
    }
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "forwardPorts"))
        if (CH_ADD(host, plan, err, ch_gate, .entry.layer = CH_LAYER_LOCAL,
                   .entry.origin = config->path, .use = CH_GATE_PUBLISH, .port = port_of(item),
                   .host_port = port_of(item)) < 0)
            return -1;
    return 0;
}

int mounts_make_volumes(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_equal(mount->entry.role, ROLE_VOLUME) &&
            ch_make_folders(mount->source, 0700, err) < 0)
            return -1;
    return 0;
}
