/* The broker's flags, and the commands that show and change docker-broker.json. */
#include "plugin.h"
#include "reference.h"
#include "util/text.h"

static const rules_file file = {
    .name = RULES_NAME,
    .title = "The Docker broker",
    .initial = "{\"enabled\": false, \"mode\": \"enforce\", \"enable_logging\": false, "
               "\"inherit_default_rules\": true, \"allowed_endpoints\": [], "
               "\"body_inspection\": {\"allowed_images\": []}}",
};

int read_rules(const ch_host *host, bool unapproved, const ch_source **source, struct rules *rules,
               ch_error *err)
{
    *source = NULL;
    for (const ch_source *next; (next = host->next_source(host, RULES_NAME, unapproved, *source));)
        *source = next;
    if (rules_parse(*source ? (*source)->text : "{}", rules, err) < 0)
        return ch_fail_within(err, "%s", *source ? (*source)->path : RULES_NAME);
    return 0;
}

/* A project's file replaces the global one whole, so it also grants by what it leaves out. */
static int describe_omissions(const ch_host *host, const struct rules *rules, ch_effects *effects,
                              ch_error *err)
{
    const ch_source *source = host->next_source(host, RULES_NAME, true, NULL);
    AUTO_RULES struct rules global = {0};
    if (!source || source->layer != CH_LAYER_GLOBAL)
        return 0;
    if (rules_parse(source->text, &global, err) < 0)
        return ch_fail_within(err, "%s", source->path);
    if (rules->switches.inherit && !global.switches.inherit)
        host->effect(effects, CH_EFFECT_GRANT, "bring back the Docker broker's default endpoints");
    if (global.switches.logging && !rules->switches.logging)
        host->effect(effects, CH_EFFECT_GRANT, "turn off the Docker broker's log");
    return 0;
}

/* Describes the file for the approval prompt. Its rules are listed even if it does not enable the
 * broker, since --dind would put them in force. */
static int describe(const ch_host *host, const ch_source *source, ch_effects *effects,
                    ch_error *err)
{
    AUTO_RULES struct rules rules = {0};
    if (rules_parse(source->text, &rules, err) < 0)
        return ch_fail_within(err, "%s", source->path);
    if (rules.switches.enabled)
        host->effect(effects, CH_EFFECT_GRANT, "let the sandbox start containers");
    if (rules.switches.monitor)
        host->effect(effects, CH_EFFECT_GRANT,
                     "only log what the Docker broker would refuse, which gives away the host");
    for (size_t i = 0; i < GUARD_SWITCH_COUNT; i++)
        if (rules.waived[i])
            host->effect(effects, CH_EFFECT_GRANT, "let containers %s, which gives away the host",
                         guard_switches[i].allows);
    CH_EACH_STRING (image, ch_strvec_list(&rules.images))
        host->effect(effects, CH_EFFECT_GRANT, "let the sandbox run the images %s", image);
    CH_EACH_STRING (endpoint, ch_strvec_list(&rules.endpoints))
        host->effect(effects, CH_EFFECT_GRANT, "let the sandbox send %s to the container engine",
                     endpoint);
    return source->layer == CH_LAYER_GLOBAL ? 0 : describe_omissions(host, &rules, effects, err);
}

static int enable(const ch_host *host, const ch_option *option, CH_UNUSED const char *argument,
                  ch_error *err)
{
    return rules_file_enable(host, &file, option->layer, ch_equal(option->value, "true"), false,
                             err);
}

static int edit(const ch_host *host, const ch_option *option, CH_UNUSED const char *argument,
                ch_error *err)
{
    return rules_file_edit(host, &file, option->layer, err);
}

struct change {
    const char *image;
    bool allow;
};

static int change_image(CH_UNUSED const ch_host *host, cJSON *root, bool fresh, void *data,
                        ch_error *err)
{
    const struct change *change = data;
    cJSON *images = json_array_at(json_object_at(root, "body_inspection"), "allowed_images");
    bool found = false;
    for (cJSON *item = json_first(images), *next; item; item = next) {
        next = item->next;
        bool same = ch_equal(cJSON_GetStringValue(item), change->image);
        found |= same;
        if (same && !change->allow)
            cJSON_Delete(cJSON_DetachItemViaPointer(images, item));
    }
    if (!found && !change->allow)
        return ch_fail(err, "%s is not in \"allowed_images\"; see --show-docker-broker-rules",
                       change->image);
    if (!found)
        cJSON_AddItemToArray(images, cJSON_CreateString(change->image));
    if (fresh && change->allow)
        json_set(root, "enabled", cJSON_CreateTrue());
    return 0;
}

static int save_image(const ch_host *host, const ch_option *option, const char *argument,
                      ch_error *err)
{
    struct change change = {argument, ch_equal(option->value, "true")};
    if (change.allow && !reference_is_pattern(argument))
        return ch_fail(err, "\"%s\" is no image name; write it like redis:7 or 'ghcr.io/acme/*'",
                       argument);
    if (rules_file_change(host, &file, option->layer, change_image, &change, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_INFO, "The %s Docker broker rules %s allow %s.",
              ch_layer_name(option->layer), change.allow ? "now" : "no longer", argument);
    return 0;
}

static int change_privileged(CH_UNUSED const ch_host *host, cJSON *root, CH_UNUSED bool fresh,
                             void *data, CH_UNUSED ch_error *err)
{
    json_set(json_object_at(root, "body_inspection"), guard_switches[GUARD_PRIVILEGED].key,
             cJSON_CreateBool(!((const struct change *)data)->allow));
    return 0;
}

static int save_privileged(const ch_host *host, const ch_option *option,
                           CH_UNUSED const char *argument, ch_error *err)
{
    struct change change = {.allow = ch_equal(option->value, "true")};
    if (rules_file_change(host, &file, option->layer, change_privileged, &change, err) < 0)
        return -1;
    host->say(host, change.allow ? CH_LEVEL_WARNING : CH_LEVEL_INFO,
              "The %s Docker broker rules now %s.", ch_layer_name(option->layer),
              change.allow ? "allow privileged containers, which can take over the host"
                           : "refuse privileged containers");
    return 0;
}

static void show_line(const char *heading, const char *text)
{
    CH_AUTO char *printable = ch_printable(text, false);
    printf("%-32s%s\n", heading, printable);
}

static void show_list(const char *heading, const ch_strvec *list)
{
    for (size_t i = 0; i < list->count || !i; i++)
        show_line(i ? "" : heading, list->count ? list->items[i] : "none");
}

static int show(const ch_host *host, const ch_option *option, CH_UNUSED const char *argument,
                ch_error *err)
{
    AUTO_RULES struct rules rules = {0};
    const ch_source *source = NULL;
    if (read_rules(host, true, &source, &rules, err) < 0)
        return -1;
    CH_AUTO char *origin =
        source ? ch_format("%s (%s)", source->path, ch_layer_name(source->layer)) : NULL;
    show_line("Docker broker", rules.switches.enabled ? "enabled" : "only with --dind");
    show_line("Rules", origin ? origin : "default");
    show_line("mode", rules.switches.monitor ? "monitor" : "enforce");
    show_list("allowed_images", &rules.images);
    if (!ch_equal(option->value, "true"))
        return 0;
    show_list("allowed_endpoints", &rules.endpoints);
    show_line("inherit_default_rules", rules.switches.inherit ? "true" : "false");
    show_line("enable_logging", rules.switches.logging ? "true" : "false");
    for (size_t i = 0; i < GUARD_SWITCH_COUNT; i++)
        show_line(guard_switches[i].key, rules.waived[i] ? "false" : "true");
    return 0;
}

#define GROUP "Docker broker"
#define COMMAND(flag, ...)                                                                         \
    CH_OPTION(.name = flag, .group = GROUP, .action = CH_ACTION_RUN, __VA_ARGS__)
/* A command for this project, and its twin for all projects. */
#define TWINS(verb, rest, text, ...)                                                               \
    COMMAND("--" verb "-" rest, .layer = CH_LAYER_LOCAL, .help = text ", in this project",         \
            __VA_ARGS__),                                                                          \
        COMMAND("--" verb "-global-" rest, .layer = CH_LAYER_GLOBAL, .help = text ", everywhere",  \
                __VA_ARGS__)

const ch_option broker_options[] = {
    CH_OPTION(.name = "--dind", .group = GROUP, .setting = "broker.enabled",
              .help = "let the sandbox start containers, through a filtered Docker API"),
    TWINS("enable", "docker-broker", "always run as with --dind", .run = enable, .value = "true"),
    TWINS("disable", "docker-broker", "start the broker only for --dind", .run = enable),
    TWINS("edit", "docker-broker-rules", "edit the broker's rules", .run = edit),
    TWINS("add", "docker-broker-image", "allow these images", .argument = "GLOB", .run = save_image,
          .value = "true"),
    TWINS("remove", "docker-broker-image", "no longer allow these images", .argument = "GLOB",
          .run = save_image),
    TWINS("allow-privileged", "docker-broker", "allow privileged containers",
          .run = save_privileged, .value = "true"),
    TWINS("deny-privileged", "docker-broker", "refuse privileged containers",
          .run = save_privileged),
    COMMAND("--show-docker-broker-rules", .help = "show the broker's rules", .run = show,
            .value = "true"),
    COMMAND("--show-docker-broker-status", .help = "show whether the broker is on", .run = show),
    {0},
};

const ch_setting broker_settings[] = {
    CH_SETTING(.name = "broker.enabled", .type = CH_BOOLEAN, .flags = CH_SETTING_ONLY_FLAG,
               .help = "start the Docker broker for this run"),
    {0},
};

const ch_file broker_files[] = {CH_FILE(.name = RULES_NAME, .describe = describe), {0}};
