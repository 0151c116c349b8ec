/* Airlock: the sandbox has no network but a proxy, which judges every request and holds the
 * credentials. */
#include "airlock.h"

#include "util/entries.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    rules_switches *switches = &state->file.switches;
    const char *flag = ch_setting_text(host, "airlock.mode");
    if (network_file_choose(host, NULL, false, &state->file, err) < 0)
        return -1;
    if (!flag && !switches->enabled && host->value(host, "airlock.presets"))
        flag = "enforce";
    if (flag && network_file_pin(host, false, err) < 0)
        return -1;
    if (state->file.has_old_rules)
        host->say(host, CH_LEVEL_WARNING,
                  "%s: \"rules\" is ignored; Airlock's rules belong in \"allowed_rules\"",
                  state->file.source->path);
    if (flag) {
        switches->enabled = true;
        switches->monitor = ch_equal(flag, "monitor");
    }
    state->on = switches->enabled || state->simulating;
    if (state->on &&
        CH_ADD(host, plan, err, ch_network,
               .mode = switches->monitor ? CH_NETWORK_MONITORED : CH_NETWORK_FILTERED) < 0)
        return -1;
    return secrets_contribute(host, plan, err);
}

static int add_info(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const airlock *state = host->state;
    const ch_source *source = state->file.source;
    CH_AUTO_JSON cJSON *info = cJSON_CreateObject();
    cJSON_AddBoolToObject(info, "enabled", state->on);
    if (state->on) {
        const rules_switches *switches = &state->file.switches;
        cJSON_AddStringToObject(info, "rules_path", source ? source->path : "");
        cJSON_AddStringToObject(info, "source",
                                !source                            ? "default"
                                : source->layer <= CH_LAYER_GLOBAL ? "global"
                                                                   : "local");
        cJSON *config = json_object_at(info, "network_config");
        cJSON_AddStringToObject(config, "mode", switches->monitor ? "monitor" : "enforce");
        cJSON_AddBoolToObject(config, "logging_enabled", switches->logging || switches->monitor);
        cJSON_AddNumberToObject(config, "rules_count", (double)state->rules.count);
    }
    CH_AUTO char *json = cJSON_PrintUnformatted(info);
    return CH_ADD(host, plan, err, ch_info, .name = "airlock", .json = json);
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    state->on = state->on && (state->simulating || ch_network_of(host, plan) != CH_NETWORK_NONE);
    if (state->on) {
        if (rules_put_in_force(host, plan, err) < 0 || presets_adjust(host, plan, err) < 0 ||
            environment_add(host, plan, err) < 0)
            return -1;
        CH_EACH (ch_secret, secret, host, plan)
            host->claim(plan, &secret->entry);
    }
    return add_info(host, plan, err);
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (!((const airlock *)host->state)->on)
        return 0;
    if (environment_write_files(host, plan, err) < 0 || presets_prepare(host, plan, err) < 0)
        return -1;
    return secrets_hide(host, plan, err);
}

static void release(const ch_host *host)
{
    airlock *state = host->state;
    network_file_free(&state->file);
    rules_free(&state->unsaved);
    rules_free(&state->rules);
    rules_free(&state->expected);
    json_delete(&state->secrets);
    ch_strvec_free(&state->blocked);
    ch_strvec_free(&state->fixes);
    ch_strvec_free(&state->preset_fixes);
    presets_free(&state->presets);
}

static void doctor(const ch_host *host)
{
    ch_error err;
    AUTO_FILE network_file file = {0};
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "airlock-proxy");
    if (ch_run(&(ch_process){.argv = CH_LIST(program, "--help")}, 30, NULL, &err) != 0)
        host->finding(host, CH_LEVEL_FAULT,
                      host->keep(host, "Airlock's proxy does not run: %s", err.message),
                      "install copilot_here again");
    else if (network_file_choose(host, NULL, true, &file, &err) < 0)
        host->finding(host, CH_LEVEL_FAULT, err.message, "correct that line");
    else
        host->finding(host, CH_LEVEL_INFO,
                      file.switches.enabled ? "Airlock is enabled"
                                            : "Airlock is ready; --enable-airlock turns it on",
                      NULL);
}

#define COMMAND(flag, function, ...)                                                               \
    CH_OPTION(.name = (flag), .group = "Airlock", .action = CH_ACTION_RUN, .run = (function),      \
              __VA_ARGS__)

static const ch_option options[] = {
    CH_OPTION(.name = "--airlock", .group = "Airlock", .argument = "MODE",
              .flags = CH_OPTION_ONLY_ATTACHED | CH_OPTION_LIMITS_NETWORK,
              .prominence = CH_HELP_EVERYDAY, .setting = "airlock.mode", .value = "enforce",
              .help = "allow only listed hosts; MODE is enforce or monitor"),
    COMMAND("--enable-airlock", command_enable, .prominence = CH_HELP_NAMED,
            .layer = CH_LAYER_LOCAL, .help = "turn Airlock on for this folder"),
    COMMAND("--enable-global-airlock", command_enable, .layer = CH_LAYER_GLOBAL,
            .help = "turn Airlock on everywhere"),
    COMMAND("--disable-airlock", command_disable, .layer = CH_LAYER_LOCAL,
            .help = "turn Airlock off for this folder"),
    COMMAND("--disable-global-airlock", command_disable, .layer = CH_LAYER_GLOBAL,
            .help = "turn Airlock off, but where a folder turns it on"),
    COMMAND("--edit-airlock-rules", command_edit, .layer = CH_LAYER_LOCAL,
            .flags = CH_OPTION_TOLERANT, .help = "edit this folder's network.json"),
    COMMAND("--edit-global-airlock-rules", command_edit, .layer = CH_LAYER_GLOBAL,
            .flags = CH_OPTION_TOLERANT, .help = "edit the global network.json"),
    COMMAND("--show-airlock-rules", command_show, .help = "show the rules in force"),
    COMMAND("--allow-host", command_allow, .prominence = CH_HELP_NAMED, .argument = "HOST",
            .help = "allow a host in this project, in running sandboxes too"),
    COMMAND("--allow-host-once", command_allow_once, .argument = "HOST",
            .help = "allow a host in this project's running sandboxes, and save nothing"),
    COMMAND("--watch-airlock", command_watch, .prominence = CH_HELP_NAMED,
            .help = "show this project's traffic live, and allow a blocked host with one key"),
    CH_OPTION(.name = "--allow-preset", .prominence = CH_HELP_NAMED, .group = "Airlock",
              .argument = "NAMES", .setting = "airlock.presets",
              .help = "use Airlock for this run, and allow fetching packages: npm, pip, cargo, go, "
                      "maven, gradle, nuget, rubygems, apt or conda"),
    COMMAND("--explain-url", command_explain, .argument = "URL",
            .help = "show Airlock's verdict on a URL, or on \"METHOD URL\", and the rule for it"),
    COMMAND("--learn-airlock-rules", command_learn,
            .help = "propose rules from the log of a monitored run"),
    {0},
};

static const ch_setting settings[] = {
    CH_SETTING(.name = "airlock.mode", .flags = CH_SETTING_ONLY_FLAG, .type = CH_CHOICE,
               .choices = CH_LIST("enforce", "monitor"), .help = "Airlock's mode for one run"),
    CH_SETTING(.name = "airlock.presets", .flags = CH_SETTING_ONLY_FLAG | CH_SETTING_LIST,
               .check = presets_check_flag, .help = "Airlock's presets for one run"),
    CH_SETTING(.name = "secret *.host", .flags = CH_SETTING_LIST, .check = secrets_check_host,
               .grant = "take a secret from your environment, for use at",
               .help = "where Airlock puts the secret in the place of its placeholder"),
    CH_SETTING(.name = "secret *.header", .check = secrets_check_header,
               .grant = "send a secret in the header",
               .help = "the header that carries the secret; Authorization by default"),
    CH_SETTING(.name = "secret *.from", .grant = "take a secret from your variable",
               .help = "the host's variable that holds the secret; the section's name by default"),
    {0},
};

static const ch_file files[] = {
    CH_FILE(.name = NETWORK_FILE, .flags = CH_FILE_INHERITED, .describe = network_file_describe),
    {0},
};

static const ch_ops ops = {
    .size = sizeof ops,
    .contribute = contribute,
    .adjust = adjust,
    .prefetch = proxy_spawn,
    .prepare = prepare,
    .start = proxy_set_up,
    .attach = proxy_attach,
    .stop = proxy_stop,
    .release = release,
    .doctor = doctor,
    .after_command = proxy_after_command,
    .add_gate = proxy_add_gate,
};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 20, .name = "airlock",
          .help = "a network allowlist that keeps credentials outside the sandbox",
          .state_size = sizeof(airlock), .options = options, .settings = settings, .files = files,
          .ops = &ops)
