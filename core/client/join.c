#include "join.h"

#include "base/ui.h"
#include "command_line/request.h"
#include "copy/copy.h"
#include "foreground.h"
#include "monitor/loop.h"
#include "monitor/messages.h"
#include "monitor/variables.h"
#include "plain_run.h"
#include "plan/place.h"
#include "plan/plan.h"
#include "plan/planning.h"
#include "plan/runtimes.h"
#include "plan/session.h"
#include "plan/shape.h"
#include "settings/remembered.h"
#include "settings/settings.h"
#include "terminal.h"
#include "util/text.h"

static enum join_outcome advise_restart(ch_error *err)
{
    (void)ch_fail_adding(err,
                         "\nTo restart it, which ends what runs there and keeps its home, run this "
                         "and then repeat your command: copilot_here --stop-sandbox %s",
                         request.sandbox);
    return JOIN_FAILED;
}

/* The flag, as the user typed it, that a fact of the form "SETTING = VALUE" came from. */
static const char *flag_behind(const char *fact)
{
    EACH (const struct value, value, &setting_values) {
        const ch_value *given = &value->public;
        if (given->layer == CH_LAYER_FLAG &&
            ch_equal(fact, keep("%s = %s", given->name, given->text)))
            return value->declared->setting.type == CH_BOOLEAN
                       ? given->origin
                       : keep("%s (%s)", given->origin, given->text);
    }
    return fact;
}

/* Whether giving this flag means that the user wants a command to run. */
static bool implies_command(const struct value *value)
{
    const ch_value *given = &value->public;
    if (ch_equal(given->origin, "copilot_yolo") ||
        ch_list_has(CH_LIST("run.sandbox", "run.trust", "banner.quiet"), given->name))
        return false;
    return (value->declared->setting.flags & CH_SETTING_PER_COMMAND) ||
           ch_equal(given->name, "agent.name");
}

/* Whether the command line only adds ports, as in "--in NAME --publish 3000". No command runs
 * then. */
static bool only_adds_ports(void)
{
    bool has_port = false;
    EACH (const struct value, value, &setting_values) {
        if (!remembered_is_new_flag(&value->public))
            continue;
        if (implies_command(value))
            return false;
        has_port = has_port || (value->declared->setting.flags & CH_SETTING_LIVE);
    }
    return has_port && !request.exec && !request.arguments[0];
}

/* The sandbox lacks what `missing` describes, so this stops it for a restart if it is idle. If it
 * is busy, joining fails when that is `needed`, and otherwise goes on without it. */
static enum join_outcome restart_if_idle(int monitor, const char *missing, bool needed,
                                         ch_error *err)
{
    if (protocol_ask(monitor, PROTOCOL_STOP_IF_IDLE, NULL, NULL, err) >= 0) {
        ui_say(CH_LEVEL_INFO, "restarting the idle sandbox %s, which was started without %s",
               request.sandbox, missing);
        return JOIN_AGAIN;
    }
    if (!needed)
        return JOIN_DONE;
    (void)ch_fail(err, "the sandbox %s was started without %s, and programs are running in it.",
                  request.sandbox, missing);
    return advise_restart(err);
}

static enum join_outcome check_shape(int monitor, const ch_plan *plan, const cJSON *description,
                                     ch_error *err)
{
    const char *name = request.sandbox;
    CH_AUTO_STRVEC ch_strvec today = {0};
    CH_AUTO_STRVEC ch_strvec running = {0};
    shape_describe(plan, &today);
    protocol_get_list(description, "shape", &running);
    struct shape_difference changed = shape_compare(&today, &running);
    const ch_command *command = PLAN_FIRST(ch_command, plan);
    if (changed.flag || settings_own_value("run.forget_flags"))
        (void)ch_fail(err, "%s cannot apply to the sandbox %s while it runs.",
                      changed.flag ? flag_behind(changed.flag) : "--forget-flags", name);
    else if (changed.protection)
        (void)ch_fail(err, "the sandbox %s was started without what the settings now ask for: %s.",
                      name, changed.protection);
    else if (changed.withdrawn_grant)
        (void)ch_fail(err, "the sandbox %s still has what the settings no longer give: %s.", name,
                      changed.withdrawn_grant);
    else if (only_adds_ports())
        return JOIN_DONE;
    else if (!command || (command->entry.flags & CH_ENTRY_PENDING))
        return restart_if_idle(monitor, "this command, which its plugin makes only at a start",
                               true, err);
    else if (changed.need || (changed.optional_need && !request.exec))
        return restart_if_idle(monitor, changed.need ? changed.need : changed.optional_need,
                               changed.need != NULL, err);
    else {
        if (changed.other)
            ui_say(CH_LEVEL_WARNING,
                   "a setting has changed since the sandbox %s started (%s); it applies after "
                   "copilot_here --stop-sandbox %s",
                   name, changed.other, name);
        return JOIN_DONE;
    }
    return advise_restart(err);
}

static cJSON *list_new_gates(const ch_plan *plan, const cJSON *description)
{
    CH_AUTO_STRVEC ch_strvec open = {0};
    protocol_get_list(description, "ports", &open);
    cJSON *gates = cJSON_CreateArray();
    PLAN_EACH (ch_gate, gate, plan) {
        CH_AUTO char *port = shape_port(gate);
        if (!port || ch_list_has(ch_strvec_list(&open), port))
            continue;
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "origin", gate->entry.origin);
        cJSON_AddNumberToObject(item, "use", gate->use);
        cJSON_AddNumberToObject(item, "port", gate->port);
        cJSON_AddNumberToObject(item, "host_port", gate->host_port);
        cJSON_AddItemToArray(gates, item);
    }
    return gates;
}

static int add_ports(int monitor, const ch_plan *plan, const cJSON *description, ch_error *err)
{
    CH_AUTO_JSON cJSON *body = cJSON_CreateObject();
    cJSON *gates = list_new_gates(plan, description);
    cJSON *flags = remembered_live_flags();
    cJSON_AddItemToObject(body, "gates", gates);
    cJSON_AddItemToObject(body, "settings", flags);
    if (!gates->child && !flags->child)
        return 0;
    /* So that taking a port out of the settings again is noticed. */
    CH_AUTO_STRVEC ch_strvec facts = {0};
    shape_describe(plan, &facts);
    cJSON *grants = cJSON_AddArrayToObject(body, "shape");
    CH_EACH_STRING (fact, ch_strvec_list(&facts))
        if (fact[0] == SHAPE_LIVE_GRANT)
            cJSON_AddItemToArray(grants, cJSON_CreateString(fact));
    return protocol_ask(monitor, PROTOCOL_EXTEND, body, NULL, err) > 0 ? 0 : -1;
}

static int call_before_command(const ch_plan *plan, ch_error *err)
{
    int result = 0;
    loop_hold_signals(true);
    EACH (const struct plugin, plugin, &active_plugins)
        if (result == 0 && plugin->ops->before_command)
            result = plugin->ops->before_command(&plugin->host, plan, err);
    if (result == 0)
        result = copy_update(&plan->place, err);
    loop_hold_signals(false);
    return result == 0 && loop_signal() ? ch_fail(err, "interrupted") : result;
}

static int run_detached(int monitor, cJSON *body, ch_error *err)
{
    cJSON_AddTrueToObject(body, "detach");
    cJSON_AddTrueToObject(body, "terminal");
    cJSON_AddNumberToObject(body, "size", terminal_size());
    if (protocol_ask(monitor, PROTOCOL_RUN, body, NULL, err) <= 0)
        return -1;
    if (!session_is_quiet())
        ui_say(CH_LEVEL_INFO, "the command runs on. To see it: copilot_here --attach-sandbox %s",
               request.sandbox);
    return 0;
}

static int run_command(int monitor, ch_plan *plan, enum join_role role, ch_error *err)
{
    const char *name = request.sandbox;
    CH_AUTO_JSON cJSON *body = client_new_request();
    cJSON_AddStringToObject(body, "subfolder", remembered_subfolder());
    if (role != JOIN_AS_STARTER) {
        if (session_add_info(plan, &request, runtimes_chosen()->info->name, err) < 0)
            return -1;
        protocol_add_list(body, "argv", PLAN_FIRST(ch_command, plan)->argv);
        variables_add_to_request(plan, body);
    }
    if (call_before_command(plan, err) < 0)
        return -1;
    if (request.detach)
        return run_detached(monitor, body, err);
    int exit_code;
    int ended = foreground_run(
        monitor, body, request.terminal ? FOREGROUND_TERMINAL : FOREGROUND_PIPES, &exit_code, err);
    messages_show(name);
    if (ended == 0)
        return ch_fail(err,
                       "the monitor of the sandbox %s has gone, so the sandbox has stopped. Its "
                       "home is kept, and the next command with --in %s starts it again",
                       name, name);
    return ended < 0 ? -1 : exit_code;
}

enum join_outcome join_sandbox(int monitor, ch_plan *plan, enum join_role role, int *exit_code,
                               ch_error *err)
{
    CH_AUTO_JSON cJSON *description = NULL;
    int answered = protocol_ask(monitor, PROTOCOL_DESCRIBE, NULL, &description, err);
    if (answered <= 0)
        return answered == 0 && role == JOIN_LATER ? JOIN_AGAIN : JOIN_FAILED;
    const char *id = protocol_text(description, "id");
    if (protocol_number(description, "protocol") != PROTOCOL_VERSION || !id) {
        (void)ch_fail(err, "another version of copilot_here started the sandbox %s.",
                      request.sandbox);
        return advise_restart(err);
    }
    messages_show(request.sandbox);
    if (role == JOIN_LATER) {
        enum join_outcome outcome = check_shape(monitor, plan, description, err);
        if (outcome != JOIN_DONE)
            return outcome;
        if (add_ports(monitor, plan, description, err) < 0)
            return JOIN_FAILED;
        session_print_banner(plan, &request, runtimes_chosen()->info->name);
    }
    place_join(plan, id);
    *exit_code =
        role == JOIN_LATER && only_adds_ports() ? 0 : run_command(monitor, plan, role, err);
    return *exit_code < 0 ? JOIN_FAILED : JOIN_DONE;
}
