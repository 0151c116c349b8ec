/* Judges each request, and rewrites those that pass. */
#include "../rules/graphql.h"
#include "../rules/preset_list.h"
#include "proxy.h"
#include "util/text.h"

/* How long a client may be silent at first, on a port that no rule allows. */
enum {
    SILENCE_SECONDS = 3,
    MONITORED_SILENCE_SECONDS = 10,
};

/* A connection after its CONNECT. */
typedef struct tunnel {
    url target;
    client_start start;
    proxy *state;
    /* No rule allows this unusual port, so a silent client probably waits for a server that speaks
     * first, and needs a tunnel rule. */
    bool must_speak;
} tunnel;

/* With these, a server would act on another method, path or host than the one that was judged. */
static const char *const overriding_headers[] = {"X-HTTP-Method-Override",
                                                 "X-HTTP-Method",
                                                 "X-Method-Override",
                                                 "X-Original-URL",
                                                 "X-Rewrite-URL",
                                                 "X-Forwarded-Host",
                                                 "X-Host",
                                                 "Forwarded",
                                                 NULL};

static const char other_name[] = "the name in its TLS handshake is not the host of its CONNECT";

static void add_fix(ch_strbuf *text, const url *target)
{
    CH_AUTO char *argument = rule_argument(target);
    CH_AUTO_JSON cJSON *proposal = rule_proposal(target);
    CH_AUTO char *json = cJSON_PrintUnformatted(proposal);
    ch_strbuf_printf(text,
                     "\nThe user can allow it from outside the sandbox, with no restart:\n"
                     "  copilot_here --allow-host %s\n"
                     "or add this rule to \"allowed_rules\" in network.json:\n  %s",
                     argument, json);
}

static void add_preset_fix(ch_strbuf *text, const http_exchange *exchange)
{
    const proxy *state = exchange->owner;
    request_check *judged = exchange->data;
    const preset *found = preset_for_request(exchange->request.method,
                                             http_header_value(&exchange->request, "User-Agent"),
                                             judged->target.path.sent);
    if (!found || ch_list_has(ch_strvec_list(&state->presets), found->name))
        return;
    judged->preset = found->name;
    ch_strbuf_printf(text,
                     "\nIf this is the user's %s registry, a preset allows it in the next run:\n"
                     "  copilot_here --allow-preset %s",
                     found->name, found->name);
}

void proxy_block(http_exchange *exchange, const char *format, ...)
{
    request_check *judged = exchange->data;
    va_list arguments;
    va_start(arguments, format);
    free(judged->reason);
    judged->reason = ch_vformat(format, arguments);
    va_end(arguments);
    judged->blocked = true;

    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO char *authority = judged->target.host ? rule_argument(&judged->target) : ch_copy("");
    ch_strbuf_printf(&text, "blocked %s %s%s: %s.", exchange->request.method, authority,
                     judged->target.path.sent ? judged->target.path.sent : "", judged->reason);
    if (judged->fixable)
        add_fix(&text, &judged->target);
    if (judged->fixable)
        add_preset_fix(&text, exchange);
    http_refuse(exchange, 403, "%s", text.data);
}

static void forward(http_exchange *exchange)
{
    const request_check *judged = exchange->data;
    /* Requests share a connection only if this key is the same. It includes `named`, so a request
     * that only a wildcard allows cannot reuse a connection to a private address. */
    CH_AUTO char *origin = ch_format("%d %d %u %s", judged->target.secure, judged->named,
                                     judged->target.port, judged->target.host);
    http_forward(exchange, origin);
}

/* Even a host that no rule allows is intercepted, though never looked up in DNS. Clients hide the
 * body of a refused CONNECT, so only a 403 inside the tunnel shows the user or agent what to do. */
static void judge_connect(http_exchange *exchange)
{
    proxy *state = exchange->owner;
    request_check *judged = exchange->data;
    judged->target.secure = true;
    const char *fault = exchange->client_data
                            ? "it is inside another CONNECT"
                            : url_parse_authority(exchange->request.target, false, &judged->target);
    if (fault) {
        proxy_block(exchange, "%s", fault);
        return;
    }
    tunnel *opened = exchange->client_data = ch_alloc(sizeof *opened);
    opened->target = (url){.host = ch_copy(judged->target.host), .port = judged->target.port};
    opened->state = state;
    opened->start.host = opened->target.host;

    verdict result = rules_judge_tunnel(&state->rules, &judged->target);
    if (!result.allowed) {
        uint16_t port = judged->target.port;
        opened->must_speak =
            port != 443 && port != 80 && !rules_allow_port(&state->rules, &judged->target);
        if (opened->must_speak)
            exchange->silence_seconds =
                state->monitor ? MONITORED_SILENCE_SECONDS : SILENCE_SECONDS;
        http_filter_client(exchange, tls_intercept(&state->tls, &opened->start));
        http_intercept(exchange);
        return;
    }
    judged->named = result.named;
    judged->via = upstream_proxy_for(&state->upstream, &judged->target);
    judged->reason = ch_copy("a rule allows it as a tunnel");
    http_filter_client(exchange, tls_watch(&state->tls, &opened->start));
    forward(exchange);
}

static bool is_same_place(const url *left, const url *right)
{
    return ch_equal(left->host, right->host) && left->port == right->port;
}

/* These two give NULL, or what is wrong. */

static const char *check_host_header(const http_message *request, const url *target)
{
    const char *header = http_header_value(request, "Host");
    AUTO_URL url named = {.secure = target->secure};
    if (!header)
        return request->is_http_1_0 ? NULL : "it has no Host header";
    if (url_parse_authority(header, false, &named) || !is_same_place(&named, target))
        return "its Host header names another host or port than its connection does";
    return NULL;
}

static const char *find_target(const http_message *request, const tunnel *inside, url *target)
{
    const char *fault;
    if (inside && *request->target == '/') {
        *target = (url){inside->start.secure, ch_copy(inside->target.host), inside->target.port};
        fault = url_parse_resource(request->target, target);
    } else {
        fault = url_parse(request->target, false, target);
    }
    if (!fault && inside && inside->start.other_name)
        fault = other_name;
    if (!fault && inside &&
        (!is_same_place(target, &inside->target) || target->secure != inside->start.secure))
        fault = "its URL names another host than its CONNECT";
    return fault ? fault : check_host_header(request, target);
}

static void rewrite(const proxy *state, request_check *judged, http_message *request)
{
    url *target = &judged->target;
    CH_EACH_STRING (name, overriding_headers)
        http_set_header(request, name, NULL);
    credentials_apply(&state->secrets, target, request);

    CH_AUTO char *authority = url_authority(target, false);
    if (!ch_equal(http_header_value(request, "Host"), authority))
        http_set_header(request, "Host", authority);
    bool absolute = judged->via && !target->secure;
    if (absolute)
        http_set_header(request, "Proxy-Authorization", judged->via->authorization);
    free(request->target);
    request->target = ch_format("%s%s%s%s", absolute ? "http://" : "", absolute ? authority : "",
                                target->path.sent, target->query);
}

static void forward_request(http_exchange *exchange)
{
    const proxy *state = exchange->owner;
    request_check *judged = exchange->data;
    http_message *request = &exchange->request;
    judged->via = upstream_proxy_for(&state->upstream, &judged->target);
    CH_AUTO char *authorization = ch_copy(http_header_value(request, "Authorization"));
    rewrite(state, judged, request);
    responses_prepare(exchange, authorization);
    /* Any other protocol, such as h2c, would carry requests that nobody judges. */
    exchange->may_upgrade = ch_equal_any_case(request->upgrade, "websocket");
    /* With no TLS there is nothing to negotiate with, so the client's choice is followed. */
    exchange->offer_http2 =
        judged->target.secure ? !exchange->may_upgrade : exchange->over_http2 && !judged->via;
    forward(exchange);
}

static void judge_graphql(http_exchange *exchange)
{
    const proxy *state = exchange->owner;
    request_check *judged = exchange->data;
    ch_error err;
    judged->graphql_unread = false;
    if (proxy_check_graphql(&state->rules, &judged->target, &exchange->request, &err) < 0)
        proxy_block(exchange, "%s", err.message);
    else
        forward_request(exchange);
}

void proxy_apply_rules(http_exchange *exchange)
{
    proxy *state = exchange->owner;
    request_check *judged = exchange->data;
    verdict result = rules_judge(&state->rules, exchange->request.method, &judged->target);
    if (!result.allowed && !state->monitor) {
        CH_AUTO char *denial = result.rule ? rule_text(result.rule) : NULL;
        judged->fixable = !denial;
        if (!watchers_hold(exchange))
            proxy_block(exchange, "%s%s%s", result.why, denial ? ": " : "", denial ? denial : "");
        return;
    }
    judged->fixable = false;
    judged->named = result.named;
    judged->reason = ch_format("%s%s", result.allowed ? "" : "only monitored: ", result.why);
    judged->graphql_unread = result.graphql && !state->monitor;
    if (judged->graphql_unread)
        http_hold_request(exchange, GRAPHQL_BODY_LIMIT, judge_graphql);
    else
        forward_request(exchange);
}

static void judge_request(http_exchange *exchange)
{
    request_check *judged = exchange->data;
    const char *fault = find_target(&exchange->request, exchange->client_data, &judged->target);
    if (fault)
        proxy_block(exchange, "%s", fault);
    else
        proxy_apply_rules(exchange);
}

static void on_request(http_exchange *exchange)
{
    exchange->data = ch_alloc(sizeof(request_check));
    if (ch_equal(exchange->request.method, "CONNECT"))
        judge_connect(exchange);
    else
        judge_request(exchange);
}

static void on_trailers(http_exchange *exchange, http_message *message)
{
    const proxy *state = exchange->owner;
    const request_check *judged = exchange->data;
    if (message == &exchange->response) {
        responses_redact_fields(judged->search, message->trailers);
        return;
    }
    /* A server may read a request's trailers as headers. */
    CH_EACH_STRING (name, overriding_headers)
        http_set_header(message->trailers, name, NULL);
    credentials_remove(&state->secrets, &judged->target, message->trailers);
}

static void on_done(http_exchange *exchange)
{
    CH_AUTO request_check *judged = exchange->data;
    const tunnel *inside = exchange->client_data;
    if (!judged) {
        judged = ch_alloc(sizeof *judged);
        *judged = (request_check){.blocked = true, .reason = ch_copy(exchange->failure)};
        if (inside)
            judged->target =
                (url){inside->start.secure, ch_copy(inside->target.host), inside->target.port};
    } else if (judged->reason && !judged->blocked && inside && inside->start.other_name) {
        free(judged->reason);
        judged->reason = ch_copy(other_name);
        judged->blocked = true;
    }
    if (judged->graphql_unread) {
        free(judged->reason);
        judged->reason = ch_copy(exchange->failure ? exchange->failure : "its body did not arrive");
        judged->blocked = true;
    }
    /* An intercepted CONNECT has no reason and is not logged. The requests inside it are. */
    if (judged->reason)
        proxy_record(exchange->owner, exchange, judged);
    url_free(&judged->target);
    responses_free(judged->search);
    free(judged->reason);
}

static void record_missing_tunnel(const tunnel *inside)
{
    char method[] = "CONNECT";
    char reason[] = "it speaks neither TLS nor HTTP, so it needs a tunnel rule";
    proxy_record(inside->state, &(http_exchange){.request.method = method},
                 &(request_check){inside->target, .blocked = true, .fixable = true,
                                  .needs_tunnel = true, .reason = reason});
}

static void on_closed(void *client_data)
{
    CH_AUTO tunnel *inside = client_data;
    if (!inside)
        return;
    if (inside->start.other_protocol || (inside->must_speak && !inside->start.spoke))
        record_missing_tunnel(inside);
    url_free(&inside->target);
}

static const char *explain(const char *message, ch_strbuf *body)
{
    ch_strbuf_printf(body, "Airlock: %s\n", message);
    return "text/plain; charset=utf-8";
}

const http_hooks proxy_hooks = {
    .request = on_request,
    .response = responses_deliver,
    .trailers = on_trailers,
    .done = on_done,
    .closed = on_closed,
    .explain = explain,
    .dial = proxy_dial,
};
