#include "variables.h"

#include "command_line/request.h"
#include "plan/plan.h"
#include "plan/session.h"
#include "util/text.h"

static struct list planned; /* the variables that the plan had before `prepare` */

static void add_variable(cJSON *variables, const ch_variable *variable)
{
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "name", variable->name);
    if (variable->value)
        cJSON_AddStringToObject(item, "value", variable->value);
    cJSON_AddNumberToObject(item, "join", variable->join);
    cJSON_AddNumberToObject(item, "layer", variable->entry.layer);
    cJSON_AddItemToArray(variables, item);
}

void variables_add_to_request(const ch_plan *plan, cJSON *body)
{
    cJSON *variables = cJSON_AddArrayToObject(body, "variables");
    cJSON *secrets = cJSON_AddObjectToObject(body, "secrets");
    PLAN_EACH (ch_variable, variable, plan)
        if (!(variable->entry.flags & CH_ENTRY_PENDING))
            add_variable(variables, variable);
    PLAN_EACH (ch_secret, secret, plan) {
        /* A secret that no policer keeps outside is sent with its current value, which may be newer
         * than the one that the sandbox started with. */
        bool sent = !(secret->entry.flags & (CH_ENTRY_CLAIMED | CH_ENTRY_PENDING));
        if (sent)
            add_variable(variables, &(ch_variable){.name = secret->name, .value = secret->value});
        else
            cJSON_AddTrueToObject(secrets, secret->name);
    }
}

void variables_note_planned(const ch_plan *plan)
{
    PLAN_EACH (ch_variable, variable, plan)
        list_add(&planned, variable);
}

static bool is_secret(const ch_plan *plan, const char *name)
{
    PLAN_EACH (ch_secret, secret, plan)
        if (ch_equal(secret->name, name))
            return true;
    return false;
}

/* Whether a joining command also gets this variable of the running plan. Only what was added from
 * `prepare` on is passed on. A secret goes only to a command whose own plan has it, and YOLO mode
 * is never inherited. */
static bool is_shared(const ch_plan *plan, const ch_variable *variable, const cJSON *body)
{
    EACH (const ch_variable, earlier, &planned)
        if (earlier == variable)
            return false;
    if (is_secret(plan, variable->name))
        return protocol_flag(cJSON_GetObjectItemCaseSensitive(body, "secrets"), variable->name);
    return !ch_equal(variable->name, SESSION_INFO_VARIABLE) &&
           !(variable->sensitive && variable->entry.layer == CH_LAYER_FLAG) &&
           !(request.agent && ch_list_has(request.agent->yolo_variables, variable->name));
}

/* A value that a policer keeps outside must not get in by way of --env, so it is replaced with the
 * placeholder. */
static const char *hide_secret(const ch_plan *plan, const char *value)
{
    PLAN_EACH (ch_secret, secret, plan) {
        if (!(secret->entry.flags & CH_ENTRY_CLAIMED) || !value || !ch_equal(secret->value, value))
            continue;
        PLAN_EACH (ch_variable, placeholder, plan)
            if (ch_equal(placeholder->name, secret->name))
                return placeholder->value;
        return NULL;
    }
    return value;
}

static bool is_overruled(const ch_variable *variable, const ch_variable *clients, size_t count)
{
    for (size_t i = 0; i < count && variable->join <= CH_JOIN_IF_UNSET; i++)
        if (ch_equal(clients[i].name, variable->name) && clients[i].join <= CH_JOIN_IF_UNSET &&
            clients[i].entry.layer > variable->entry.layer)
            return true;
    return false;
}

static void append(ch_variable **list, size_t *count, const ch_variable *variable)
{
    *list = ch_resize(*list, *count + 1, sizeof **list);
    (*list)[(*count)++] = *variable;
}

ch_variable *variables_merge(const ch_plan *running, const cJSON *body, size_t *count)
{
    ch_variable *merged = NULL;
    const cJSON *sent = cJSON_GetObjectItemCaseSensitive(body, "variables");
    *count = 0;
    for (const cJSON *item = sent ? sent->child : NULL; item; item = item->next) {
        ch_variable variable = {.entry.layer = (ch_layer)protocol_number(item, "layer"),
                                .name = protocol_text(item, "name"),
                                .value = hide_secret(running, protocol_text(item, "value")),
                                .join = (ch_join)protocol_number(item, "join")};
        if (variable.name)
            append(&merged, count, &variable);
    }
    size_t clients = *count;
    PLAN_EACH (ch_variable, variable, running)
        if (is_shared(running, variable, body) && !is_overruled(variable, merged, clients))
            append(&merged, count, variable);
    return merged;
}
