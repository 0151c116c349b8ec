#include "commands.h"

#include "base/paths.h"
#include "base/ui.h"
#include "builtin.h"
#include "loader/names.h"
#include "plan/runtimes.h"
#include "request.h"
#include "settings/model.h"
#include "settings/policy.h"
#include "settings/save.h"
#include "settings/settings.h"
#include "settings/trust.h"
#include "util/text.h"

#define COMMAND(name)                                                                              \
    int commands_##name(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,          \
                        CH_UNUSED const char *argument, CH_UNUSED ch_error *err)

/* Describes what is used when no layer gives a value for the setting. */
static const char *automatic(const char *name)
{
    if (ch_equal(name, "agent.name") && declared_agents.count)
        return ((const ch_agent *)declared_agents.items[0])->name;
    if (ch_equal(name, "agent.model"))
        return "the agent's own choice";
    EACH_PLUGIN (plugin) {
        ch_error ignored;
        if (ch_equal(name, "runtime.name") && plugin->info->kind == CH_KIND_RUNTIME &&
            runtimes_probe(plugin, &ignored) == 0)
            return keep("%s, the first that works", plugin->info->name);
    }
    return "not set";
}

static void show_layers(const char *name)
{
    EACH (const struct value, value, &setting_values) {
        const ch_value *shown = &value->public;
        bool listed = ch_equal(name, MODEL_SETTING) ? model_is_for(shown, request.agent)
                                                    : ch_equal(value->declared->setting.name, name);
        if (!listed || shown->layer == CH_LAYER_DEFAULT)
            continue;
        /* A variable's value may be a secret. */
        int length =
            (int)(ch_equal(name, "sandbox.env") ? strcspn(shown->text, "=") : strlen(shown->text));
        ui_print("  %s: %.*s (%s%s)", ch_layer_name(shown->layer), length, shown->text,
                 shown->origin, value_is_usable(value) ? "" : "; not approved, see --trust");
    }
}

static void show(const ch_setting *setting)
{
    const ch_value *value = ch_equal(setting->name, MODEL_SETTING) ? model_of(request.agent)
                                                                   : settings_value(setting->name);
    if (value && ((setting->flags & CH_SETTING_LIST) || strchr(setting->name, '*')))
        ui_print("%s:", setting->name);
    else
        ui_print("%s: %s (%s)", setting->name, value ? value->text : automatic(setting->name),
                 ch_layer_name(value ? value->layer : CH_LAYER_DEFAULT));
    show_layers(setting->name);
}

static int save(const struct declared_option *declared, const char *text, ch_error *err)
{
    const ch_option *option = &declared->option;
    const ch_host *host = &declared->owner->host;
    const struct declared_setting *setting = tables_setting(option->setting);
    const char *file = setting ? setting->setting.file : NULL;
    bool model = ch_equal(option->setting, MODEL_SETTING) && request.agent;
    if ((model ? model_save(host, request.agent, option->layer, text, &file, err)
               : save_setting(host, option->setting, option->layer, text, err)) < 0)
        return ch_fail_within(err, "%s", option->name);
    const struct source *source =
        sources_locate(tables_file(file ? file : CONFIG_FILE), option->layer);
    const char *path = paths_short(source->public.path);
    if (text)
        ui_print("Saved %s in %s%s", text, path,
                 model ? keep(", for %s", request.agent->name) : "");
    else
        ui_print("Cleared %s from %s", option->setting, path);
    return 0;
}

int commands_run(const struct given_option *given, ch_error *err)
{
    const ch_option *option = &given->declared->option;
    const char *text = given->argument ? given->argument : option->value;
    /* Saving may be how the user fixes a broken file. */
    bool saves = option->action == CH_ACTION_SAVE || option->action == CH_ACTION_CLEAR;
    if (!(option->flags & CH_OPTION_TOLERANT) && !saves && builtin_check_setup(err) < 0)
        return -1;
    if (saves)
        return save(given->declared,
                    option->action == CH_ACTION_CLEAR ? NULL
                    : text                            ? text
                                                      : "true",
                    err);
    if (option->action != CH_ACTION_SHOW)
        return option->run(&given->declared->owner->host, option, given->argument, err);
    show(&tables_setting(option->setting)->setting);
    return 0;
}

COMMAND(list_settings)
{
    EACH (const ch_setting, setting, &declared_settings) {
        if (setting->flags & CH_SETTING_ONLY_FLAG)
            continue;
        ui_print("# %s%s%s", setting->help ? setting->help : "", setting->file ? "; in " : "",
                 setting->file ? setting->file : "");
        show(setting);
    }
    return 0;
}

COMMAND(list_agents)
{
    EACH (const ch_agent, agent, &declared_agents)
        ui_print("%c %-16s %s", agent == request.agent ? '*' : ' ', agent->name, agent->help);
    return 0;
}

COMMAND(list_runtimes)
{
    EACH_PLUGIN (plugin)
        if (plugin->info->kind == CH_KIND_RUNTIME)
            ui_print(
                "%-10s %s", plugin->info->name,
                runtimes_probe(plugin, err) == 0
                    ? "works"
                    : keep("not usable: %.*s", (int)strcspn(err->message, "\n"), err->message));
    return 0;
}

COMMAND(list_plugins)
{
    EACH_PLUGIN (plugin)
        if (plugin->path)
            ui_print("%-8s %-14s %s (%s)", loader_kind_name(plugin->info->kind), plugin->info->name,
                     plugin->info->help ? plugin->info->help : "", paths_short(plugin->path));
    EACH (const char, problem, &plugin_problems)
        ui_say(CH_LEVEL_FAULT, "%s", problem);
    return plugin_problems.count ? 1 : 0;
}

const struct declared_agent *commands_find_agent(const char *name, ch_error *err)
{
    const struct declared_agent *found = tables_agent(name);
    if (found)
        return found;
    (void)ch_fail(err, "there is no agent \"%.200s\"; choose one of:", name);
    EACH (const ch_agent, agent, &declared_agents)
        (void)ch_fail_adding(err, " %s", agent->name);
    return NULL;
}

/* The agent that a command is for: the one named, which then counts as --tool, or the one set. */
static const struct declared_agent *agent_for(const ch_option *option, const char *name,
                                              ch_error *err)
{
    if (name && *name && settings_add_flag("agent.name", name, option->name, err) < 0)
        return NULL;
    request_refresh();
    if (!request.agent)
        (void)ch_fail(err, "no agent plugin is installed");
    else if (policy_check_request(&request, err) == 0)
        return (const struct declared_agent *)request.agent;
    return NULL;
}

/* Calls an operation that an agent's plugin may lack. */
#define ASK_AGENT(declared, operation, ...)                                                        \
    (!(declared) ? -1                                                                              \
     : (declared)->owner->ops->operation                                                           \
         ? (declared)->owner->ops->operation(&(declared)->owner->host, &(declared)->agent,         \
                                             __VA_ARGS__)                                          \
         : ch_fail(err, "the agent %s has no %s", (declared)->agent.name, option->name))

COMMAND(install_agent)
{
    const char *at = argument ? strchr(argument, '@') : NULL;
    const char *name = at ? keep_own(ch_copy_n(argument, (size_t)(at - argument))) : argument;
    const struct declared_agent *agent = agent_for(option, name, err);
    return ASK_AGENT(agent, install_agent, at ? at + 1 : NULL, err);
}

COMMAND(list_models)
{
    const struct declared_agent *agent = agent_for(option, NULL, err);
    return ASK_AGENT(agent, list_models, err);
}

COMMAND(import_config)
{
    const struct declared_agent *agent = agent_for(option, NULL, err);
    return ASK_AGENT(agent, import_config, err);
}

static void check_runtimes(void)
{
    struct plugin *usable;
    ch_error err;
    if (runtimes_for(RUNTIME_ANY, &usable, &err) < 0)
        ui_finding(CH_LEVEL_FAULT, "no runtime works here", "fix one of those below");
    const ch_value *named = settings_value("runtime.name");
    struct plugin *runtime = named ? loader_find(CH_KIND_RUNTIME, named->text) : NULL;
    if (runtime && runtimes_probe(runtime, &err) < 0)
        ui_finding(CH_LEVEL_FAULT, keep("%s names %s: %s", named->origin, named->text, err.message),
                   "fix that, or choose another with --set-runtime");
}

static void report_name_clashes(void)
{
    EACH (const struct name_clash, clash, &name_clashes)
        ui_finding(
            CH_LEVEL_WARNING,
            keep("the plugin %s keeps the name of its %s %s, which copilot_here now uses too",
                 paths_short(clash->older_plugin->path), clash->kind, clash->name),
            keep("for copilot_here's own, write %s", clash->new_name));
    EACH (const ch_agent, agent, &declared_agents)
        EACH (const struct declared_option, declared, &declared_options)
            if (args_agent_keeps(agent, declared))
                ui_finding(CH_LEVEL_WARNING,
                           keep("the agent %s keeps its flag %s, which copilot_here now uses too",
                                agent->name, declared->option.name),
                           keep("for copilot_here's own, write --" NAMES_PREFIX "%s",
                                declared->option.name + 2));
}

void commands_doctor(CH_UNUSED const ch_host *host)
{
    ch_error err;
    if (policy_problem(&err) < 0)
        ui_finding(CH_LEVEL_FAULT, err.message, NULL);
    else if (policy_path())
        ui_finding(CH_LEVEL_INFO, keep("the policy in %s applies", policy_path()), NULL);
    EACH (const char, problem, &plugin_problems)
        ui_finding(CH_LEVEL_FAULT, problem, NULL);
    if (!plugin_problems.count)
        ui_finding(CH_LEVEL_INFO, keep("%zu plugins load", plugins.count - 1), NULL);
    report_name_clashes();
    struct list waiting = {0};
    if (sources_check(&err) < 0 || trust_list_unapproved(&waiting, &err) < 0)
        ui_finding(CH_LEVEL_FAULT, err.message, "correct the file, or remove it");
    else if (waiting.count)
        ui_finding(CH_LEVEL_WARNING,
                   keep("this project's settings await approval, as they would:\n%s",
                        (char *)keep_own(ch_list_join((const char *const *)waiting.items, "\n"))),
                   "if you agree, run copilot_here --trust");
    else
        ui_finding(CH_LEVEL_INFO, "the settings can be read, and need no approval", NULL);
    check_runtimes();
}
