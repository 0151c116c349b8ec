#include "request.h"

#include "base/ui.h"
#include "loader/names.h"
#include "settings/model.h"
#include "settings/remembered.h"
#include "settings/settings.h"
#include "util/path.h"
#include "util/strvec.h"
#include "util/text.h"

ch_request request;
struct args request_args;

static const ch_agent *agent_named(const char *name)
{
    const struct declared_agent *named = name ? tables_agent(name) : NULL;
    return named ? &named->agent : list_at(&declared_agents, 0);
}

/* Gives the agent whose flags the command line may hold. An agent that a project names counts even
 * before it is approved, since the run does not start without that approval. */
static const ch_agent *expected_agent(const char *const *words)
{
    const char *name = NULL;
    EACH (const struct value, value, &setting_values)
        if (ch_equal(value->public.name, "agent.name"))
            name = value->public.text;
    struct args first_look;
    ch_error ignored;
    (void)args_parse(words, agent_named(name), &first_look, &ignored);
    EACH (const struct given_option, given, &first_look.options)
        if (given->declared->option.action == CH_ACTION_VALUE &&
            ch_equal(given->declared->option.setting, "agent.name"))
            name = given->argument;
    return agent_named(name);
}

/* Finds --in NAME and applies that sandbox's remembered settings. This comes before the real parse,
 * because flags override those settings and the settings may choose the agent. */
static int restore_named_sandbox(const char *const *words, ch_error *err)
{
    struct args first_look;
    ch_error ignored;
    const char *name = NULL;
    bool forget = false;
    (void)args_parse(words, expected_agent(words), &first_look, &ignored);
    EACH (const struct given_option, given, &first_look.options) {
        const char *setting = given->declared->option.setting;
        if (ch_equal(setting, names_resolve(plugins.items[0], "run.sandbox")))
            name = given->argument;
        forget = forget || ch_equal(setting, "run.forget_flags");
    }
    return name ? remembered_restore(name, forget, err) : 0;
}

static bool starts_with_invocation(const char *const *argv, const char *invocation)
{
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_split(&words, invocation, " ");
    for (size_t i = 0; i < words.count; i++)
        if (!ch_equal(argv[i], words.items[i]))
            return false;
    return words.count > 0;
}

static const ch_agent *implied_agent(const char *const *argv)
{
    EACH (const ch_agent, agent, &declared_agents)
        CH_EACH_STRING (invocation, agent->invocations)
            if (starts_with_invocation(argv, invocation))
                return agent;
    return NULL;
}

static const char *text_of(const char *name)
{
    const ch_value *value = settings_value(name);
    return value ? value->text : NULL;
}

void request_refresh(void)
{
    const ch_value *agent = settings_value("agent.name");
    const char *session = text_of("run.resume");
    request.exec = request_args.exec != NULL;
    if (request.exec && !request.agent_optional && !(agent && agent->layer == CH_LAYER_FLAG))
        request.agent = implied_agent(request_args.exec);
    else
        request.agent = agent_named(agent ? agent->text : NULL);
    request.prompt = text_of("run.prompt");
    const ch_value *model = model_of(request.agent);
    request.model = !model || ch_equal_any_case(model->text, "default") ? NULL : model->text;
    request.resume = session != NULL;
    request.session = session && *session ? session : NULL;
    request.resume_last = settings_on("run.continue");
    request.yolo = settings_on("run.yolo");
    request.agent_help = settings_on("run.agent_help");
    request.arguments = keep_list((const char *const *)request_args.for_agent.items);
    const ch_value *sandbox = settings_own_value("run.sandbox");
    request.sandbox = sandbox ? sandbox->text : NULL;
    request.detach = settings_own_value("run.detach") != NULL;
    request.attended = ui_attended();
    request.terminal = request.detach || (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO));
}

void request_offer_agent(void)
{
    request.agent_optional = true;
    request_refresh();
}

static int take_prompt(ch_error *err)
{
    if (!request_args.bare.count)
        return 0;
    const char *prompt = keep_own(ch_list_join((const char *const *)request_args.bare.items, " "));
    if (text_of("run.prompt"))
        return ch_fail(err,
                       "\"%.200s\" stands beside a prompt; put the whole prompt in quotes, "
                       "or the agent's own arguments after --",
                       prompt);
    return settings_add_flag("run.prompt", prompt, "the prompt", err);
}

int request_read(const char *program, const char *const *words, ch_error *err)
{
    if (restore_named_sandbox(words, err) < 0 ||
        args_parse(words, expected_agent(words), &request_args, err) < 0)
        return -1;
    if (ch_equal(ch_path_name(program), "copilot_yolo") &&
        settings_add_flag("run.yolo", "true", "copilot_yolo", err) < 0)
        return -1;
    EACH (const struct given_option, given, &request_args.options) {
        const ch_option *option = &given->declared->option;
        const char *text = given->argument ? given->argument
                           : option->value ? option->value
                                           : "true";
        if (option->action == CH_ACTION_VALUE &&
            settings_add_flag(option->setting, text, option->name, err) < 0)
            return -1;
    }
    if (take_prompt(err) < 0)
        return -1;
    request_refresh();
    if (!request.sandbox && (request.detach || settings_own_value("run.forget_flags")))
        return ch_fail(err, "%s is for a named sandbox; add --in NAME",
                       request.detach ? "--detach" : "--forget-flags");
    const char *unused = request.arguments[0] ? request.arguments[0] : request.prompt;
    if (request.exec && unused)
        return ch_fail(err,
                       "\"%.200s\" is not a flag of copilot_here, and with --exec there is no "
                       "agent to take it; see --help",
                       unused);
    return 0;
}
