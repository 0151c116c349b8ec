#include "requests.h"

#include "command_line/request.h"
#include "plan/plan.h"
#include "plan/planning.h"
#include "plan/shape.h"
#include "record.h"
#include "settings/policy.h"
#include "util/path.h"
#include "variables.h"

struct named_sandbox named;

bool requests_is_idle(void)
{
    return named.jobs.count == 0 && link_is_idle(named.sandbox->link);
}

static cJSON *describe(void)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "protocol", PROTOCOL_VERSION);
    cJSON_AddStringToObject(result, "version", PACKAGE_VERSION);
    cJSON_AddStringToObject(result, "id", named.sandbox->plan->place.id);
    protocol_add_list(result, "shape", ch_strvec_list(&named.shape));
    protocol_add_list(result, "ports", ch_strvec_list(&named.ports));
    cJSON *commands = cJSON_AddArrayToObject(result, "commands");
    EACH (const struct job, job, &named.jobs) {
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "command", job->title);
        cJSON_AddBoolToObject(item, "detached", job->detached);
        cJSON_AddItemToArray(commands, item);
    }
    return result;
}

/* The client has checked today's plan. This checks the one that is running. */
static int check_policy(ch_error *err)
{
    const ch_plugin *runtime = named.sandbox->runtime->info;
    policy_load();
    if (policy_problem(err) < 0)
        return -1;
    if (policy_check_runtime(runtime->name, err) == 0 &&
        policy_check_plan(named.sandbox->plan, &(ch_request){0}, runtime, err) == 0)
        return 0;
    return ch_fail_adding(err,
                          "\nThe sandbox was started before that rule. Stop it first: "
                          "copilot_here --stop-sandbox %s",
                          named.name);
}

/* The client that started the sandbox with its own plan sends no "argv", and gets that plan's. */
static int run(struct connection *connection, const cJSON *body, ch_error *err)
{
    if (named.jobs.count >= WIRE_COMMAND_LIMIT)
        return ch_fail(err, "the sandbox %s already runs %d commands; end one first", named.name,
                       WIRE_COMMAND_LIMIT);
    struct link_command command = sandbox_planned_command(named.sandbox);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO ch_variable *variables = NULL;
    if (cJSON_HasObjectItem(body, "argv")) {
        protocol_get_list(body, "argv", &argv);
        command.argv = ch_strvec_list(&argv);
        command.variables = variables =
            variables_merge(named.sandbox->plan, body, &command.variable_count);
    }
    const char *subfolder = protocol_text(body, "subfolder");
    CH_AUTO char *folder = ch_path_join(command.folder, subfolder ? subfolder : "");
    command.folder = folder;
    command.main = false;
    bool detach = protocol_flag(body, "detach");
    if (connection_start_job(connection, named.sandbox->link, &command, body,
                             detach ? record_path(named.name, "output") : NULL, err) < 0)
        return -1;
    list_add(&named.jobs, connection->job);
    if (detach)
        named.latest_detached = CH_TAKE(connection->job);
    return 0;
}

static int open_gate(const cJSON *item, ch_error *err)
{
    ch_gate gate = {CH_ENTRY(ch_gate),
                    .entry.layer = CH_LAYER_FLAG,
                    .entry.origin = keep_copy(protocol_text(item, "origin")),
                    .use = (ch_gate_use)protocol_number(item, "use"),
                    .port = (uint32_t)protocol_number(item, "port"),
                    .host_port = (uint32_t)protocol_number(item, "host_port")};
    CH_AUTO char *port = shape_port(&gate);
    if (!port || ch_list_has(ch_strvec_list(&named.ports), port))
        return 0;
    int taken = 0;
    EACH (const struct plugin, plugin, &active_plugins)
        if (taken == 0 && plugin->ops->add_gate)
            taken = plugin->ops->add_gate(&plugin->host, named.sandbox, &gate, err);
    if (taken == 0)
        return ch_fail(err, "no plugin can add a port to a running sandbox; restart it with %s",
                       gate.entry.origin);
    if (taken > 0)
        ch_strvec_push(&named.ports, port);
    return taken < 0 ? -1 : 0;
}

static int extend(const cJSON *body, ch_error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, cJSON_GetObjectItemCaseSensitive(body, "gates")) {
        if (open_gate(item, err) < 0)
            return -1;
    }
    protocol_get_list(body, "shape", &named.shape);
    cJSON *remembered = cJSON_GetObjectItemCaseSensitive(named.record, "settings");
    cJSON_ArrayForEach (item, cJSON_GetObjectItemCaseSensitive(body, "settings")) {
        cJSON_AddItemToArray(remembered, cJSON_Duplicate(item, true));
    }
    cJSON_DeleteItemFromObject(named.record, "ports");
    protocol_add_list(named.record, "ports", ch_strvec_list(&named.ports));
    return record_write(named.name, named.record, err);
}

int requests_serve(struct connection *connection, enum protocol_type type, const cJSON *body,
                   cJSON **result, ch_error *err)
{
    if (type == PROTOCOL_DESCRIBE) {
        *result = describe();
        return 0;
    }
    if (named.stopping || named.sandbox->state != LINK_UP)
        return ch_fail(err, "the sandbox %s is stopping; run the command again", named.name);
    switch (type) {
    case PROTOCOL_RUN:
        return check_policy(err) < 0 ? -1 : run(connection, body, err);
    case PROTOCOL_EXTEND:
        return check_policy(err) < 0 ? -1 : extend(body, err);
    case PROTOCOL_ATTACH:
        connection->job = connection->job ? connection->job : named.latest_detached;
        return connection->job ? 0 : ch_fail(err, "no detached command is running");
    case PROTOCOL_STOP_IF_IDLE:
        named.stopping = requests_is_idle();
        return named.stopping ? 0 : ch_fail(err, "programs are running in it");
    default:
        return ch_fail(err,
                       "the sandbox %s was started by an older copilot_here; stop it first: "
                       "copilot_here --stop-sandbox %s",
                       named.name, named.name);
    }
}
