/* Finds the GraphQL in an HTTP request, and checks it against each rule that limits it. */
#include "../rules/graphql.h"
#include "proxy.h"
#include "util/text.h"

static int hex_digit(char character)
{
    const char *digits = "0123456789abcdef";
    const char *found =
        character ? strchr(digits, character | ('A' <= character ? 0x20 : 0)) : NULL;
    return found ? (int)(found - digits) : -1;
}

/* Decodes a form's value in place. False if it has a broken escape or a NUL. */
static bool decode_form_value(char *text)
{
    char *to = text;
    for (const char *at = text; *at; at++) {
        if (*at != '%') {
            *to++ = (char)(*at == '+' ? ' ' : *at);
            continue;
        }
        int high = hex_digit(at[1]), low = high < 0 ? -1 : hex_digit(at[2]);
        if (low < 0 || (!high && !low))
            return false;
        *to++ = (char)(high * 16 + low);
        at += 2;
    }
    *to = '\0';
    return true;
}

static int add_parameter(cJSON *request, char *parameter, ch_error *err)
{
    char *value = strchr(parameter, '=');
    /* Some servers also split parameters at a semicolon. */
    if (!value || strchr(value, ';') || !decode_form_value(value + 1))
        return ch_fail(err, "its GraphQL parameters cannot be read");
    *value++ = '\0';
    if (cJSON_HasObjectItem(request, parameter))
        return ch_fail(err, "a GraphQL parameter is given twice");
    CH_AUTO_DOCUMENT json_document document = {0};
    if (!ch_list_has(CH_LIST("variables", "extensions"), parameter))
        document.root = cJSON_CreateString(value);
    else if (json_parse(value, strlen(value), &document, err) < 0)
        return ch_fail_within(err, "its GraphQL %s cannot be read", parameter);
    cJSON_AddItemToObject(request, parameter, CH_TAKE(document.root));
    return 0;
}

static int read_parameters(const char *query, json_document *found, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec parameters = {0};
    ch_strvec_split(&parameters, query + (*query == '?'), "&");
    found->root = cJSON_CreateObject();
    for (size_t i = 0; i < parameters.count; i++)
        if (add_parameter(found->root, parameters.items[i], err) < 0)
            return -1;
    return 0;
}

/* The type is then set to what the body was read as, so that the server reads it the same way. */
static int read_body(http_message *request, json_document *found, ch_error *err)
{
    const char *type = http_header_value(request, "Content-Type");
    const char *body = ch_strbuf_text(&request->body);
    CH_AUTO char *bare_type = type ? ch_copy_n(type, strcspn(type, "; ")) : NULL;
    bool bare = ch_equal_any_case(bare_type, "application/graphql");
    if (http_header_value(request, "Content-Encoding") || strlen(body) != request->body.length)
        return ch_fail(err, "its GraphQL is compressed or binary, so it cannot be read");
    if (bare) {
        found->root = cJSON_CreateObject();
        cJSON_AddStringToObject(found->root, "query", body);
    } else if (json_parse(body, request->body.length, found, err) < 0) {
        return ch_fail_within(err, "its body is not a GraphQL request");
    }
    http_set_header(request, "Content-Encoding", NULL); /* as some servers read Content_Encoding */
    http_set_header(request, "Content-Type", bare ? "application/graphql" : "application/json");
    return 0;
}

static int find_graphql(const url *target, http_message *request, json_document *found,
                        ch_error *err)
{
    if (request->upgrade && ch_equal_any_case(request->upgrade, "websocket"))
        return ch_fail(err, "GraphQL over a WebSocket cannot be read");
    if (ch_equal(request->method, "GET") && !request->body.length)
        return read_parameters(target->query, found, err);
    if (ch_equal(request->method, "POST") && !*target->query)
        return read_body(request, found, err);
    return ch_fail(err, "GraphQL must be in the body of a POST or in the parameters of a GET, and "
                        "not in both");
}

int proxy_check_graphql(const rule_set *rules, const url *target, http_message *request,
                        ch_error *err)
{
    CH_AUTO_DOCUMENT json_document found = {0};
    if (find_graphql(target, request, &found, err) < 0)
        return -1;
    EACH_RULE (item, rules)
        if (item->graphql && rule_matches(item, request->method, target) &&
            graphql_check(item->graphql, found.root, err) < 0)
            return -1;
    return 0;
}
