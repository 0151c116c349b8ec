/* --devcontainer: the image, variables, mounts, ports and commands of a devcontainer.json. */
#include "common/image/build.h"
#include "common/image/pull.h"
#include "dockerfile.h"
#include "features.h"
#include "image.h"
#include "mounts.h"
#include "scripts.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"
#include "variables.h"

#define SETTING "image.devcontainer"
#define ROLE_IMAGE "devcontainer"

/* The keys that are supported, or that only matter to an editor. A note lists any other key as left
 * out. */
static const char *const known_keys[] = {"$schema",
                                         "name",
                                         "customizations",
                                         "settings",
                                         "extensions",
                                         "portsAttributes",
                                         "otherPortsAttributes",
                                         "image",
                                         "build",
                                         "dockerFile",
                                         "context",
                                         "features",
                                         "overrideFeatureInstallOrder",
                                         "containerEnv",
                                         "remoteEnv",
                                         "mounts",
                                         "forwardPorts",
                                         NULL};
static const char *const known_build_keys[] = {"dockerfile", "context", "args", "target", NULL};
static const char *const feature_keys_left_out[] = {"privileged", "capAdd",     "securityOpt",
                                                    "mounts",     "entrypoint", NULL};

static const char *short_path(const ch_host *host, const char *path)
{
    const char *relative = ch_path_below(path, host->paths->project);
    return relative ? relative : path;
}

/* ---- Approval -------------------------------------------------------------------------------- */

/* Adds a line to the approval prompt. The text comes from the project, so it is made printable: a
 * newline in it could otherwise fake a line of the prompt. */
static void add_line(ch_strbuf *lines, const char *what, const char *text)
{
    CH_AUTO char *plain = ch_printable(text, false);
    ch_strbuf_printf(lines, "\n- %s %s", what, plain);
}

static void describe(const ch_host *host, const struct config *config, ch_strbuf *lines)
{
    if (config->dockerfile) {
        add_line(lines, "build an image, as its root, from", short_path(host, config->dockerfile));
        add_line(lines, "give that build the files that are not hidden in", config->context);
    } else {
        add_line(lines, "use the image", json_string(config->json, "image"));
    }
    for (const struct feature *feature = config->features; feature; feature = feature->next)
        add_line(lines, "install, as the image's root, the feature", feature->id);
    if (config->dockerfile || config->features)
        add_line(lines, "build with",
                 build_uses_run_network(host, CH_LAYER_FLAG, true) ? "the run's own network"
                                                                   : "an open network");
    CH_AUTO_STRVEC ch_strvec names = {0};
    variables_list_local(config->json, &names);
    CH_EACH_STRING (name, ch_strvec_list(&names))
        add_line(lines, "read your variable", name);
    CH_EACH_STRING (key, CH_LIST("containerEnv", "remoteEnv"))
        JSON_EACH (item, cJSON_GetObjectItem(config->json, key))
            add_line(lines, "set the variable", item->string);
    CH_EACH_STRING (key, script_keys) {
        CH_AUTO char *command = cJSON_PrintUnformatted(cJSON_GetObjectItem(config->json, key));
        if (command)
            add_line(lines, "run in the sandbox:", command);
    }
}

static int get_approval(const ch_host *host, const struct config *config, ch_error *err)
{
    CH_AUTO char *name = ch_printable(short_path(host, config->path), false);
    CH_AUTO_STRBUF ch_strbuf lines = {0};
    ch_strbuf_printf(&lines, "the dev container %s is new or has changed. It would:", name);
    describe(host, config, &lines);
    if (mounts_describe(host, config, &lines, err) < 0)
        return -1;
    CH_AUTO char *digest = config_digest(config);
    CH_AUTO char *key = ch_format("the dev container %s", name);
    const ch_pin pin = {.size = sizeof pin, .key = key, .value = digest, .description = lines.data};
    if (host->pin(host, &pin, err) == 0)
        return 0;
    return host->request->attended
               ? -1
               : ch_fail_adding(err, "\nAdd --devcontainer to that command too");
}

/* ---- The plan -------------------------------------------------------------------------------- */

static int mention_unused(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec paths = {0};
    config_list(host, &paths);
    if (!paths.count)
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "this project's dev container is not in use; --devcontainer uses it");
}

static bool is_wanted(const ch_host *host, const ch_value *value)
{
    if (!value || ch_list_has_any_case(CH_LIST("false", "no", "off", "0"), value->text))
        return false;
    /* A setting for all projects applies to those that have a dev container. */
    CH_AUTO_STRVEC ch_strvec paths = {0};
    config_list(host, &paths);
    return paths.count || value->layer > CH_LAYER_GLOBAL;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct config *config = host->state;
    const ch_value *value = host->value(host, SETTING);
    config_free(config);
    if (!is_wanted(host, value))
        return mention_unused(host, plan, err);
    bool usual = ch_list_has_any_case(CH_LIST("true", "yes", "on", "1"), value->text);
    if (config_load(host, usual ? NULL : value->text, config, err) < 0 ||
        features_load(host, config, err) < 0)
        return -1;
    const char *reference =
        config->dockerfile ? IMAGE_OF_DOCKERFILE
                           : variables_expand(host, config, json_string(config->json, "image"));
    if (!dockerfile_is_reference(reference))
        return ch_fail(err, "%s: \"image\" must be a reference such as debian:13", config->path);
    return CH_ADD(host, plan, err, ch_image, .entry.role = ROLE_IMAGE,
                  .entry.flags = config->dockerfile || config->features ? CH_ENTRY_PENDING : 0,
                  .entry.layer = value->layer > CH_LAYER_LOCAL ? value->layer : CH_LAYER_LOCAL,
                  .entry.origin = config->path, .reference = reference, .required = true,
                  .no_pull = ch_pulling_is_off(host), .entry_point = script_entry_point(config));
}

static int add_note(const ch_host *host, ch_plan *plan, const struct config *config, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec left_out = {0};
    JSON_EACH (item, config->json)
        if (!ch_list_has_any_case(known_keys, item->string) &&
            !ch_list_has_any_case(script_keys, item->string))
            ch_strvec_push(&left_out, item->string);
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "build"))
        if (!ch_list_has_any_case(known_build_keys, item->string))
            ch_strvec_pushf(&left_out, "build.%s", item->string);
    CH_AUTO char *names = ch_list_join(ch_strvec_list(&left_out), ", ");
    CH_AUTO char *text = ch_format("dev container: %s%s%s", short_path(host, config->path),
                                   *names ? "; left out: " : "", names);
    CH_AUTO char *plain = ch_printable(text, false);
    return CH_ADD(host, plan, err, ch_note, .entry.origin = config->path, .text = plain);
}

/* The plan may no longer have our image: the runtime may use none, or a setting of higher priority
 * may have chosen another. The dev container is then not used at all. */
static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct config *config = host->state;
    if (!config->path)
        return 0;
    if (!host->find(plan, ch_image_kind, ROLE_IMAGE)) {
        config_free(config);
        return mention_unused(host, plan, err);
    }
    if (get_approval(host, config, err) < 0 || variables_add(host, plan, config, false, err) < 0 ||
        mounts_add(host, plan, config, err) < 0)
        return -1;
    return add_note(host, plan, config, err);
}

static int prefetch(const ch_host *host, ch_plan *plan, ch_error *err)
{
    return mounts_make_volumes(host, plan, err);
}

static int note_features(const ch_host *host, ch_plan *plan, const struct config *config,
                         ch_error *err)
{
    for (const struct feature *feature = config->features; feature; feature = feature->next) {
        CH_AUTO_STRVEC ch_strvec left_out = {0};
        CH_EACH_STRING (key, feature_keys_left_out)
            if (cJSON_GetObjectItem(feature->metadata, key))
                ch_strvec_push(&left_out, key);
        CH_AUTO char *names = ch_list_join(ch_strvec_list(&left_out), ", ");
        if (*names && CH_ADD(host, plan, err, ch_note,
                             .text = host->keep(host, "the feature %s; left out: %s", feature->id,
                                                names)) < 0)
            return -1;
    }
    return 0;
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct config *config = host->state;
    if (!config->path)
        return 0;
    const ch_image *old = CH_FIRST(ch_image, host, plan);
    ch_image image = *old;
    if (features_fetch(host, config, old->no_pull, err) < 0 ||
        image_provide(host, plan, config, &image.reference, err) < 0 ||
        variables_read_image(host, config, image.reference, err) < 0)
        return ch_fail_within(err, "%s", config->path);
    if (image.entry.flags & CH_ENTRY_PENDING)
        image.entry.role = CH_ROLE_DERIVED;
    image.entry.flags &= ~(uint32_t)CH_ENTRY_PENDING;
    if (host->replace(host, plan, &old->entry, &image.entry, err) < 0 ||
        variables_add(host, plan, config, true, err) < 0 ||
        note_features(host, plan, config, err) < 0)
        return -1;
    return script_write(host, plan, config, err);
}

/* Features stay in the cache once fetched. Emptying it makes the next run fetch the newest. */
static int update(const ch_host *host, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(host->paths->cache, FEATURE_CACHE);
    return ch_remove_tree(folder, err);
}

static void release(const ch_host *host)
{
    config_free(host->state);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = SETTING, .flags = CH_SETTING_FIXED,
               .help = "use the project's devcontainer.json: true, false, or its name or path"),
    PULL_SETTINGS,
    BUILD_NETWORK_SETTING,
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--devcontainer", .group = "Image", .argument = "PATH", .setting = SETTING,
              .flags = CH_OPTION_ONLY_ATTACHED | CH_OPTION_PATH, .value = "true",
              .help = "use the project's devcontainer.json, or the one of that name or path"),
    CH_OPTION(.name = "--no-devcontainer", .group = "Image", .setting = SETTING, .value = "false",
              .help = "use no dev container, whatever the settings say"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .adjust = adjust,
                           .prefetch = prefetch,
                           .prepare = prepare,
                           .update = update,
                           .release = release};

CH_PLUGIN(.kind = CH_KIND_IMAGE, .order = 20, .name = "devcontainer",
          .help = "the image and set-up that a project's devcontainer.json describes",
          .state_size = sizeof(struct config), .options = options, .settings = settings,
          .ops = &ops)
