/* Writes the traffic log, and sends the plugin the blocks for its summary at the end. */
#include "../rules/channel.h"
#include "common/json/log.h"
#include "proxy.h"
#include "util/text.h"

enum {
    LOGGED_PATH_LIMIT = 2048,
    REPORT_LIMIT = 50, /* more than the plugin's summary shows */
};

char *proxy_place(const request_check *judged)
{
    if (!judged->target.host)
        return ch_copy("a request");
    CH_AUTO char *authority = url_authority(&judged->target, true);
    return judged->needs_tunnel ? ch_format("tcp://%s", authority) : rule_argument(&judged->target);
}

static const char *scheme_of(const request_check *judged)
{
    if (judged->needs_tunnel)
        return "tcp";
    return judged->target.secure ? "https" : "http";
}

cJSON *proxy_describe(const proxy *state, const http_exchange *exchange,
                      const request_check *judged)
{
    const url *target = &judged->target;
    const char *method = exchange->request.method;
    CH_AUTO char *path =
        ch_format("%.*s", LOGGED_PATH_LIMIT, target->path.sent ? target->path.sent : "");
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "action", judged->blocked ? "BLOCK" : "ALLOW");
    cJSON_AddStringToObject(entry, "host", target->host ? target->host : "");
    cJSON_AddStringToObject(entry, "path", path);
    cJSON_AddStringToObject(entry, "method", method ? method : "");
    cJSON_AddStringToObject(entry, "mode", state->monitor ? "monitor" : "enforce");
    cJSON_AddStringToObject(entry, "reason", judged->reason ? judged->reason : "");
    cJSON_AddStringToObject(entry, "scheme", scheme_of(judged));
    cJSON_AddNumberToObject(entry, "port", target->port);
    cJSON_AddNumberToObject(entry, "status", exchange->response.status);
    cJSON_AddNumberToObject(entry, "bytes_sent", (double)exchange->sent);
    cJSON_AddNumberToObject(entry, "bytes_received", (double)exchange->received);
    if (exchange->failure && !judged->blocked)
        cJSON_AddStringToObject(entry, "failure", exchange->failure);
    return entry;
}

/* One line for each host and reason, with the first request as the example. */
static void report(proxy *state, const http_exchange *exchange, const request_check *judged)
{
    const url *target = &judged->target;
    CH_AUTO char *place = proxy_place(judged);
    CH_AUTO char *key = ch_format("%s %s", place, judged->reason);
    if (state->reported.count == REPORT_LIMIT || ch_list_has(ch_strvec_list(&state->reported), key))
        return;
    ch_strvec_push(&state->reported, key);

    CH_AUTO char *example =
        target->path.sent ? ch_format(" (%s %.100s)", exchange->request.method, target->path.sent)
                          : ch_copy("");
    CH_AUTO char *text = ch_format("%s%s: %.200s", place, example, judged->reason);
    CH_AUTO_JSON cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "text", text);
    if (judged->fixable)
        cJSON_AddStringToObject(body, "fix", place);
    if (judged->preset)
        cJSON_AddStringToObject(body, "preset", judged->preset);
    ch_error ignored; /* if the channel has closed, the main loop ends the program */
    (void)message_send(state->channel, MESSAGE_BLOCKED, body, -1, &ignored);
}

static bool is_expected(const proxy *state, const http_exchange *exchange,
                        const request_check *judged)
{
    return judged->target.host && judged->target.path.sent && exchange->request.method &&
           rules_judge(&state->expected, exchange->request.method, &judged->target).rule;
}

bool proxy_is_new_host(const proxy *state, const http_exchange *exchange,
                       const request_check *judged)
{
    /* Never offer http://HOST for a host that has HTTPS rules. The new rule would cover HTTPS too,
     * and so allow every path there. */
    const url *target = &judged->target;
    url usual = {.host = target->host, .port = target->port == 80 ? 443 : target->port};
    return judged->fixable && !rules_allow_port(&state->rules, target) &&
           !rules_allow_port(&state->rules, &usual) && !is_expected(state, exchange, judged);
}

static void tell_watchers(const proxy *state, const http_exchange *exchange,
                          const request_check *judged, cJSON *entry)
{
    CH_AUTO char *place = proxy_place(judged);
    cJSON_AddStringToObject(entry, "place", place);
    if (judged->private_address)
        cJSON_AddTrueToObject(entry, "private");
    if (judged->blocked && (judged->private_address || proxy_is_new_host(state, exchange, judged)))
        cJSON_AddTrueToObject(entry, "ask");
    watchers_tell(state, entry);
}

void proxy_record(proxy *state, const http_exchange *exchange, const request_check *judged)
{
    bool watched = !LIST_EMPTY(&state->watchers);
    CH_AUTO_JSON cJSON *entry =
        state->log >= 0 || watched ? proxy_describe(state, exchange, judged) : NULL;
    json_log_write(state->log, entry);
    if (watched)
        tell_watchers(state, exchange, judged, entry);
    if (judged->blocked && !is_expected(state, exchange, judged))
        report(state, exchange, judged);
}
