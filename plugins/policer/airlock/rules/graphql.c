#include "graphql.h"

#include "util/text.h"

typedef struct operation_check {
    const cJSON *limit;
    const char *repository; /* or NULL */
    graphql_node *definitions;
    graphql_variables variables;
    ch_error *err;
} operation_check;

static bool allows_mutation(const cJSON *limit, const char *name)
{
    JSON_EACH (item, cJSON_GetObjectItem(limit, "mutations"))
        if (ch_equal(item->valuestring, name) || ch_equal(item->valuestring, "*"))
            return true;
    return false;
}

static int check_field(const operation_check *check, const graphql_node *field, graphql_place place)
{
    if (place == GRAPHQL_IN_MUTATION && !ch_equal(field->name, "__typename") &&
        !allows_mutation(check->limit, field->name))
        return ch_fail(check->err, "the GraphQL mutation %.100s is not allowed", field->name);
    return check->repository ? graphql_check_repository(check->repository, field, place,
                                                        &check->variables, check->err)
                             : 0;
}

static graphql_node *find_fragment(graphql_node *from, const char *name)
{
    while (from && !(from->kind == GRAPHQL_FRAGMENT && ch_equal(from->name, name)))
        from = from->next;
    return from;
}

/* A fragment is visited once in each kind of place, which also ends any cycle. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int check_selections(const operation_check *check, const graphql_node *parent,
                            graphql_place place, int depth)
{
    if (depth > 2 * GRAPHQL_DEPTH_LIMIT)
        return ch_fail(check->err, "its GraphQL fragments are nested too deeply");
    for (const graphql_node *node = parent->children; node; node = node->next) {
        const graphql_node *inner = node;
        graphql_place inner_place = place;
        if (node->kind == GRAPHQL_SPREAD) {
            graphql_node *fragment = find_fragment(check->definitions, node->name);
            if (!fragment || find_fragment(fragment->next, node->name))
                return ch_fail(check->err, "its GraphQL must define the fragment %.100s once",
                               node->name);
            if (fragment->marks & (1U << place))
                continue;
            fragment->marks |= 1U << place;
            inner = fragment;
        } else if (node->kind == GRAPHQL_FIELD) {
            if (check_field(check, node, place) < 0)
                return -1;
            bool viewer = place == GRAPHQL_IN_QUERY && ch_equal(node->name, "viewer");
            inner_place = viewer ? GRAPHQL_IN_VIEWER : GRAPHQL_BELOW;
        }
        if (check_selections(check, inner, inner_place, depth + 1) < 0)
            return -1;
    }
    return 0;
}

static int check_operation(operation_check *check, const graphql_node *operation)
{
    if (operation->kind == GRAPHQL_SUBSCRIPTION)
        return ch_fail(check->err, "a GraphQL subscription is not allowed");
    for (graphql_node *definition = check->definitions; definition; definition = definition->next)
        definition->marks = 0;
    check->variables.defaults = operation->values;
    return check_selections(
        check, operation,
        operation->kind == GRAPHQL_MUTATION ? GRAPHQL_IN_MUTATION : GRAPHQL_IN_QUERY, 0);
}

/* Any other member might make a server run something else, such as a stored document. */
static int check_members(const cJSON *request, ch_error *err)
{
    if (!cJSON_IsObject(request))
        return ch_fail(err, "its body is not a GraphQL request");
    JSON_EACH (member, request)
        if (!ch_list_has(CH_LIST("query", "variables", "operationName", "extensions"),
                         member->string))
            return ch_fail(err, "its GraphQL request has a member besides query, variables, "
                                "operationName and extensions");
    CH_EACH_STRING (name, CH_LIST("variables", "extensions")) {
        const cJSON *member = cJSON_GetObjectItem(request, name);
        if (member && !cJSON_IsNull(member) &&
            (!cJSON_IsObject(member) || cJSON_GetArraySize(member) > GRAPHQL_VARIABLE_LIMIT))
            return ch_fail(err, "its GraphQL %s are not an object of at most %d members", name,
                           GRAPHQL_VARIABLE_LIMIT);
    }
    if (!json_string(request, "query") ||
        cJSON_HasObjectItem(cJSON_GetObjectItem(request, "extensions"), "persistedQuery"))
        return ch_fail(err, "its GraphQL query is missing or stored on the server, so it cannot "
                            "be read");
    return 0;
}

static int check_request(const cJSON *limit, const cJSON *request, ch_error *err)
{
    CH_CLEANUP(graphql_free) graphql_node *definitions = NULL;
    if (check_members(request, err) < 0 ||
        graphql_parse(json_string(request, "query"), &definitions, err) < 0)
        return -1;
    operation_check check = {limit, json_string(limit, "repository"), definitions,
                             .variables.given = cJSON_GetObjectItem(request, "variables"),
                             .err = err};
    for (const graphql_node *definition = definitions; definition; definition = definition->next)
        if (definition->kind != GRAPHQL_FRAGMENT && check_operation(&check, definition) < 0)
            return -1;
    return 0;
}

int graphql_check(const cJSON *limit, const cJSON *request, ch_error *err)
{
    if (!cJSON_IsArray(request))
        return check_request(limit, request, err);
    if (!request->child || cJSON_GetArraySize(request) > GRAPHQL_BATCH_LIMIT)
        return ch_fail(err, "a GraphQL batch must have from 1 to %d requests", GRAPHQL_BATCH_LIMIT);
    JSON_EACH (item, request)
        if (check_request(limit, item, err) < 0)
            return -1;
    return 0;
}
