#include "builtin.h"

#include "client/sandboxes.h"
#include "commands.h"
#include "copy/copy.h"
#include "help.h"
#include "monitor/record.h"
#include "request.h"
#include "settings/policy.h"
#include "settings/settings.h"
#include "settings/trust.h"
#include "util/entries.h"
#include "util/strvec.h"
#include "util/text.h"
#include "util/values.h"

const ch_host *builtin_host(void)
{
    return plugins.items[0];
}

int builtin_check_setup(ch_error *err)
{
    if (policy_problem(err) < 0)
        return -1;
    if (plugin_problems.count)
        return ch_fail(err, "%s", (const char *)plugin_problems.items[0]);
    return sources_check(err);
}

static int check_runtime(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    if (loader_find(CH_KIND_RUNTIME, name))
        return 0;
    (void)ch_fail(err, "there is no runtime \"%.200s\"; choose one of: auto", name);
    EACH_PLUGIN (plugin)
        if (plugin->info->kind == CH_KIND_RUNTIME)
            (void)ch_fail_adding(err, ", %s", plugin->info->name);
    return -1;
}

static int check_agent(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    return commands_find_agent(name, err) ? 0 : -1;
}

/* A project may name the default agent without approval, unless the user has chosen an agent. */
static bool is_default_agent(CH_UNUSED const ch_host *host, const char *name)
{
    const ch_value *lowest = settings_next("agent.name", NULL);
    return (!lowest || lowest->layer > CH_LAYER_GLOBAL) &&
           tables_agent(name) == list_at(&declared_agents, 0);
}

/* Whether a project may set agent.state to this value without approval. "none" is always allowed,
 * and "project" is unless the user's or the system's settings say "none". */
static bool is_harmless_state(const ch_host *host, const char *keeping)
{
    CH_EACH_VALUE (lower, host, "agent.state")
        if (lower->layer < CH_LAYER_LOCAL && ch_equal(lower->text, "none"))
            return ch_equal(keeping, "none");
    return !ch_equal(keeping, "shared");
}

/* A project may set the model without approval, and the name goes on the agent's command line. So
 * it must not start with a dash, or the agent could read it as a flag. */
static int check_model(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    CH_AUTO char *plain = ch_printable(name, false);
    if (!*name || *name == '-' || strlen(name) > 200 || !ch_equal(plain, name))
        return ch_fail(err, "\"%.200s\" is not a valid model name; see --list-models", plain);
    return 0;
}

static int check_variable(CH_UNUSED const ch_host *host, const char *text, ch_error *err)
{
    size_t length = strcspn(text, "= \t");
    /* A quote, a no-break space, or the start of Unicode's other spaces and quotation marks. */
    CH_EACH_STRING (mark, CH_LIST("\"", "\u00A0", "\xE2\x80", "\u2060", "\u3000", "\uFEFF"))
        if (memmem(text, length, mark, strlen(mark)))
            return ch_fail(err,
                           "the name \"%.*s\" holds a quote or an invisible space; type it again",
                           (int)length, text);
    if (length && (!text[length] || text[length] == '='))
        return 0;
    return ch_fail(err, "expected NAME or NAME=VALUE, with no space in or after the name");
}

#define FLAG(...) CH_SETTING(.flags = CH_SETTING_ONLY_FLAG | CH_SETTING_PER_COMMAND, __VA_ARGS__)

/* The approval prompt appends the value to a `grant`, as in "run on docker". It appends nothing for
 * a boolean. */
static const ch_setting settings[] = {
    CH_SETTING(.name = "agent.name", .file = "tool.conf", .unset = "auto", .check = check_agent,
               .flags = CH_SETTING_AT_START,
               .grant = "give your credentials and files to the agent",
               .harmless = is_default_agent, .help = "the agent to run"),
    CH_SETTING(.name = "agent.model", .file = "model.conf", .check = check_model,
               .flags = CH_SETTING_PER_COMMAND,
               .help = "the model; \"default\" is the agent's own choice"),
    CH_SETTING(.name = "agent.model_for", .file = "model-agent.conf",
               .flags = CH_SETTING_PER_COMMAND,
               .help = "the one agent that the model.conf beside this file is for"),
    CH_SETTING(.name = "agent *.model", .check = check_model, .flags = CH_SETTING_PER_COMMAND,
               .help = "the model of that agent"),
    CH_SETTING(.name = "agent.state", .type = CH_CHOICE,
               .choices = CH_LIST("shared", "project", "none"), .fallback = "shared",
               .flags = CH_SETTING_PROTECTS, .grant = "use the agent's state that is",
               .harmless = is_harmless_state,
               .help = "keep the agent's state for all projects, for each project, or not at all"),
    CH_SETTING(.name = "runtime.name", .file = "runtime.conf", .unset = "auto",
               .check = check_runtime, .flags = CH_SETTING_FIXED, .grant = "run on",
               .help = "the runtime; by default the first that works"),
    CH_SETTING(.name = "remote.keep", .type = CH_DURATION, .fallback = "24h",
               .flags = CH_SETTING_NOT_LOCAL,
               .help = "how long another machine keeps the changes of a run that was cut off"),
    CH_SETTING(.name = "sandbox.env", .flags = CH_SETTING_LIST | CH_SETTING_PER_COMMAND,
               .check = check_variable, .grant = "pass in the variable",
               .help = "variables to pass in: NAME for the host's value, or NAME=VALUE"),
    CH_SETTING(.name = "sandbox.offline", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_PROTECTS | CH_SETTING_GRANT_IF_OFF, .grant = "open the network",
               .help = "no network at all"),
    CH_SETTING(.name = "sandbox.same_path", .type = CH_BOOLEAN,
               .help = "mount at the host's own paths; on by default in a named sandbox"),
    CH_SETTING(.name = "limits.memory", .type = CH_SIZE, .flags = CH_SETTING_PROTECTS,
               .help = "the most memory, such as 4g; the lowest of the layers applies"),
    CH_SETTING(.name = "limits.cpus", .type = CH_DECIMAL, .flags = CH_SETTING_PROTECTS,
               .help = "the most CPU cores, such as 1.5; the lowest of the layers applies"),
    CH_SETTING(.name = "limits.processes", .type = CH_NUMBER, .flags = CH_SETTING_PROTECTS,
               .help = "the most processes; the lowest of the layers applies"),
    CH_SETTING(.name = "sandbox.idle_time", .type = CH_DURATION, .fallback = "1h",
               .help = "stop a named sandbox after it has been idle this long; 0 is never"),
    CH_SETTING(.name = "run.time_limit", .type = CH_DURATION,
               .flags = CH_SETTING_PER_COMMAND | CH_SETTING_NOT_LOCAL,
               .help = "stop each command after this long, such as 30m; 0 is no limit"),
    CH_SETTING(.name = "banner.quiet", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_PER_COMMAND | CH_SETTING_NOT_LOCAL,
               .help = "leave out the banner"),
    FLAG(.name = "run.sandbox", .check = record_check_name),
    FLAG(.name = "run.detach", .type = CH_BOOLEAN),
    FLAG(.name = "run.forget_flags", .type = CH_BOOLEAN),
    FLAG(.name = "run.force", .type = CH_BOOLEAN),
    FLAG(.name = "run.prompt"),
    FLAG(.name = "run.resume"),
    FLAG(.name = "run.exec"),
    FLAG(.name = "run.yolo", .type = CH_BOOLEAN),
    FLAG(.name = "run.continue", .type = CH_BOOLEAN),
    FLAG(.name = "run.agent_help", .type = CH_BOOLEAN),
    FLAG(.name = "run.dry_run", .type = CH_CHOICE, .choices = CH_LIST("text", "json")),
    FLAG(.name = "run.trust", .type = CH_CHOICE, .choices = CH_LIST("save", "once")),
    {0},
};

#define RUN(...) CH_OPTION(.group = "Running", __VA_ARGS__)
#define COMMAND(heading, ...) CH_OPTION(.group = heading, .action = CH_ACTION_RUN, __VA_ARGS__)
#define SHOW(heading, key, ...)                                                                    \
    CH_OPTION(.group = heading, .action = CH_ACTION_SHOW, .setting = key, __VA_ARGS__)
#define SAVE(heading, key, where, ...)                                                             \
    CH_OPTION(.group = heading, .action = CH_ACTION_SAVE, .setting = key, .argument = "NAME",      \
              .layer = CH_LAYER_##where, __VA_ARGS__)
#define CLEAR(heading, key, where, ...)                                                            \
    CH_OPTION(.group = heading, .action = CH_ACTION_CLEAR, .setting = key,                         \
              .layer = CH_LAYER_##where, __VA_ARGS__)
#define NAMED(...) CH_OPTION(.group = "Named sandboxes", __VA_ARGS__)
#define FOR_NAMED(...)                                                                             \
    NAMED(.action = CH_ACTION_RUN, .argument = "NAME", .flags = CH_OPTION_TOLERANT,                \
          .completions = sandboxes_names, __VA_ARGS__)

static const ch_option options[] = {
    RUN(.name = "--prompt", .prominence = CH_HELP_EVERYDAY, .aliases = CH_LIST("-p"),
        .argument = "TEXT", .setting = "run.prompt",
        .help = "run one prompt and exit; a bare argument does the same"),
    RUN(.name = "--yolo", .prominence = CH_HELP_EVERYDAY, .setting = "run.yolo",
        .help = "let the agent act without asking, as copilot_yolo does"),
    RUN(.name = "--continue", .setting = "run.continue",
        .help = "go on with the last conversation"),
    RUN(.name = "--resume", .argument = "ID", .flags = CH_OPTION_OPTIONAL, .setting = "run.resume",
        .value = "", .help = "go on with an earlier conversation"),
    RUN(.name = "--exec", .prominence = CH_HELP_EVERYDAY, .argument = "CMD ARG...",
        .flags = CH_OPTION_REST | CH_OPTION_OPTIONAL, .setting = "run.exec",
        .help = "run a command, or a shell, in place of the agent"),
    RUN(.name = "--env", .argument = "NAME[=VALUE]", .setting = "sandbox.env",
        .help = "pass a variable in"),
    RUN(.name = "--offline", .flags = CH_OPTION_LIMITS_NETWORK, .setting = "sandbox.offline",
        .help = "give the sandbox no network"),
    RUN(.name = "--same-path", .setting = "sandbox.same_path",
        .help = "give the project and each mount the path that it has on the host"),
    RUN(.name = "--dry-run", .argument = "json", .flags = CH_OPTION_ONLY_ATTACHED,
        .setting = "run.dry_run", .value = "text", .help = "print the plan, and change nothing"),
    RUN(.name = "--trust", .argument = "once", .flags = CH_OPTION_ONLY_ATTACHED,
        .setting = "run.trust", .value = "save",
        .help = "approve this project's settings and exit, or approve them for one run"),
    RUN(.name = "--quiet", .setting = "banner.quiet", .help = "leave out the banner"),
    RUN(.name = "--time-limit", .argument = "TIME", .setting = "run.time_limit",
        .help = "stop the command after this long, such as 30m, and exit with 124"),

    NAMED(.name = "--in", .prominence = CH_HELP_EVERYDAY, .argument = "NAME",
          .setting = "run.sandbox", .completions = sandboxes_names,
          .help = "run in the sandbox of that name, which keeps running"),
    NAMED(.name = "--detach", .prominence = CH_HELP_EVERYDAY, .setting = "run.detach",
          .help = "with --in: start the command and return"),
    FOR_NAMED(.name = "--attach-sandbox", .prominence = CH_HELP_EVERYDAY, .run = sandboxes_attach,
              .help = "return to its detached command; Ctrl-\\ leaves it"),
    FOR_NAMED(.name = "--sandbox-log", .run = sandboxes_print_log,
              .help = "print its detached command's output"),
    NAMED(.name = "--list-sandboxes", .action = CH_ACTION_RUN, .argument = "json",
          .flags = CH_OPTION_ONLY_ATTACHED | CH_OPTION_TOLERANT, .run = sandboxes_list,
          .help = "list the named sandboxes"),
    FOR_NAMED(.name = "--stop-sandbox", .run = sandboxes_stop,
              .help = "stop it, and keep its home"),
    NAMED(.name = "--remove-sandbox", .action = CH_ACTION_RUN, .argument = "NAME",
          .run = sandboxes_remove, .completions = sandboxes_names,
          .help = "stop it, and remove it with its home"),
    NAMED(.name = "--force", .only_with = "--remove-sandbox", .setting = "run.force",
          .help = "with --remove-sandbox: even if a command runs, or work is not delivered"),
    NAMED(.name = "--idle-time", .argument = "TIME", .setting = "sandbox.idle_time",
          .help = "stop the sandbox after it has been idle this long; 0 is never"),
    NAMED(.name = "--forget-flags", .setting = "run.forget_flags",
          .help = "start a stopped sandbox without the flags that it remembers"),

    CH_OPTION(.group = "Agents", .name = "--tool", .prominence = CH_HELP_EVERYDAY,
              .argument = "NAME", .setting = "agent.name",
              .help = "run another agent; see --list-tools"),
    CH_OPTION(.group = "Agents", .name = "--ephemeral", .setting = "agent.state", .value = "none",
              .help = "start the agent with no state, and keep none"),
    COMMAND("Agents", .name = "--list-tools", .run = commands_list_agents,
            .help = "list the agents"),
    SHOW("Agents", "agent.name", .name = "--show-tool",
         .help = "show which agent is set, and where"),
    SAVE("Agents", "agent.name", GLOBAL, .name = "--set-tool",
         .help = "set the agent for all projects"),
    SAVE("Agents", "agent.name", LOCAL, .name = "--set-tool-local",
         .help = "set the agent for this project"),
    COMMAND("Agents", .name = "--install-tool", .argument = "NAME[@VERSION]",
            .flags = CH_OPTION_OPTIONAL, .run = commands_install_agent,
            .help = "fetch an agent ahead of its first use"),
    COMMAND("Agents", .name = "--import-agent-config", .run = commands_import_config,
            .help = "copy your skills, instructions and MCP settings into the agent's state"),
    CH_OPTION(.group = "Agents", .name = "--help2", .setting = "run.agent_help",
              .help = "show the agent's own help"),

    CH_OPTION(.group = "Models", .name = "--model", .argument = "NAME", .setting = "agent.model",
              .help = "use this model"),
    COMMAND("Models", .name = "--list-models", .run = commands_list_models,
            .help = "list your account's models"),
    SHOW("Models", "agent.model", .name = "--show-model",
         .help = "show which model is set, and where"),
    SAVE("Models", "agent.model", LOCAL, .name = "--set-model",
         .help = "set the agent's model for this project"),
    SAVE("Models", "agent.model", GLOBAL, .name = "--set-model-global",
         .help = "set the agent's model for all projects"),
    CLEAR("Models", "agent.model", LOCAL, .name = "--clear-model",
          .help = "remove this project's model"),
    CLEAR("Models", "agent.model", GLOBAL, .name = "--clear-model-global",
          .help = "remove the global model"),

    CH_OPTION(.group = "Runtimes", .name = "--runtime", .argument = "NAME",
              .setting = "runtime.name", .help = "run on this runtime"),
    COMMAND("Runtimes", .name = "--list-runtimes", .run = commands_list_runtimes,
            .help = "list the runtimes, and whether each works here"),
    COMMAND("Runtimes", .name = "--fetch-changes", .run = copy_fetch_command,
            .help = "get the changes of runs on another machine that were cut off"),
    SHOW("Runtimes", "runtime.name", .name = "--show-runtime",
         .help = "show which runtime is set, and where"),
    SAVE("Runtimes", "runtime.name", LOCAL, .name = "--set-runtime",
         .help = "set the runtime for this project, or auto"),
    SAVE("Runtimes", "runtime.name", GLOBAL, .name = "--set-runtime-global",
         .help = "set the runtime for all projects, or auto"),

    COMMAND(CH_PROGRAM_GROUP, .name = "--help", .aliases = CH_LIST("-h", "-?"), .argument = "TOPIC",
            .flags = CH_OPTION_TOLERANT | CH_OPTION_ONLY_ATTACHED, .run = help_print,
            .help = "show the everyday flags, those of a topic, or \"all\""),
    COMMAND(CH_PROGRAM_GROUP, .name = "--version", .flags = CH_OPTION_TOLERANT,
            .run = help_print_version, .help = "show the version"),
    COMMAND(CH_PROGRAM_GROUP, .name = "--list-settings", .run = commands_list_settings,
            .help = "list every setting with its value and where that comes from"),
    COMMAND(CH_PROGRAM_GROUP, .name = "--list-plugins", .flags = CH_OPTION_TOLERANT,
            .run = commands_list_plugins, .help = "list the plugins"),
    {0},
};

static int add_limits(const ch_host *host, ch_plan *plan, ch_error *err)
{
    static const char *const names[] = {[CH_RESOURCE_MEMORY] = "limits.memory",
                                        [CH_RESOURCE_CPU] = "limits.cpus",
                                        [CH_RESOURCE_PROCESSES] = "limits.processes"};
    for (ch_resource resource = 0; resource < CH_COUNT(names); resource++)
        CH_EACH_VALUE (value, host, names[resource])
            if (value->number && CH_ADD(host, plan, err, ch_limit, CH_FROM(value),
                                        .resource = resource, .amount = value->number) < 0)
                return -1;
    return 0;
}

static int add_variables(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_EACH_STRING (name, CH_LIST("TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR"))
        if (ch_getenv(name) && ch_add_variable(host, plan, name, getenv(name), err) < 0)
            return -1;
    if (CH_ADD(host, plan, err, ch_variable, .name = "LANG", .value = "C.UTF-8",
               .join = CH_JOIN_IF_UNSET) < 0)
        return -1;
    CH_EACH_VALUE (value, host, "sandbox.env")
        if (ch_add_passed_variable(host, plan, value, err) < 0)
            return -1;
    return 0;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *offline = settings_value("sandbox.offline");
    if (CH_ADD(host, plan, err, ch_network, CH_FROM(offline),
               .mode = offline->number ? CH_NETWORK_NONE : CH_NETWORK_OPEN) < 0)
        return -1;
    if (request.exec && CH_ADD(host, plan, err, ch_command, .entry.layer = CH_LAYER_FLAG,
                               .entry.origin = "--exec", .argv = request_args.exec) < 0)
        return -1;
    if (add_variables(host, plan, err) < 0 || add_limits(host, plan, err) < 0)
        return -1;
    return policy_contribute(host, plan, err);
}

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .doctor = commands_doctor,
                           .can_uninstall = sandboxes_can_uninstall};

const ch_plugin builtin_plugin = {
    .size = sizeof(ch_plugin),
    .abi_major = CH_ABI_MAJOR,
    .abi_minor = CH_ABI_MINOR,
    .kind = CH_KIND_COMMAND,
    .name = "core",
    .options = options,
    .settings = settings,
    .files = (const ch_file[]){CH_FILE(.name = CONFIG_FILE, .flags = CH_FILE_INHERITED), {0}},
    .ops = &ops,
};
