/* One request's way through the broker: its review, the engine, and back. */
#include "../judge/context.h"
#include "../judge/outbound.h"
#include "broker.h"
#include "common/json/log.h"
#include "util/file.h"
#include "util/text.h"

#define JSON_TYPE "application/json"

struct job {
    struct review review;
    struct fact *facts;
    struct context *context;
    size_t holders_started; /* how many of the review's bases have their holder */
    char *reserved_gateway;
    bool refused;
    bool starting; /* its container's gates wait for gates_started() */
};

static const char *explain(const char *message, ch_strbuf *body)
{
    CH_AUTO_JSON cJSON *object = cJSON_CreateObject();
    CH_AUTO char *printable = ch_printable(message, false);
    set_text(object, "message", printable);
    CH_AUTO char *text = write_json(object);
    ch_strbuf_printf(body, "%s\n", text);
    return JSON_TYPE;
}

static void send_refusal(http_exchange *exchange)
{
    struct job *job = exchange->data;
    job->refused = job->review.status == 403;
    http_refuse(exchange, job->review.status, "%s%s", job->refused ? "copilot_here: " : "",
                job->review.err.message);
}

/* ---- To the engine --------------------------------------------------------------------------- */

/* Keeps only the headers that the engine needs. We set Content-Type too, since Go would read a
 * form-encoded body as more query parameters. */
static void rewrite_headers(http_message *request, const char *content_type)
{
    http_message given = {.headers = request->headers, .header_count = request->header_count};
    request->headers = NULL;
    request->header_count = 0;
    http_add_header(request, "Host", "localhost");
    http_add_header(request, "Content-Type", content_type);
    CH_EACH_STRING (name, CH_LIST("Accept", "User-Agent", "X-Registry-Auth", "X-Registry-Config"))
        http_set_header(request, name, http_header_value(&given, name));
    http_message_free(&given);
}

static int inspect_context(http_exchange *exchange, const char *bytes, size_t length, ch_error *err)
{
    struct job *job = exchange->data;
    job->refused = context_feed(job->context, bytes, length, &exchange->rewritten) < 0;
    return job->refused ? ch_fail(err, "copilot_here: %s", job->review.err.message) : 0;
}

static void forward(const char *failure, void *data)
{
    http_exchange *exchange = data;
    const struct broker *broker = exchange->owner;
    if (failure)
        http_refuse(exchange, 500, "copilot_here: %s", failure);
    else
        http_forward(exchange, broker->engine);
}

static void on_released(CH_UNUSED int fd, const char *failure, void *data)
{
    forward(failure, data);
}

static void on_created(int status, cJSON *json, void *data)
{
    CH_AUTO char *text = json ? write_json(json) : ch_copy("{}");
    cJSON_Delete(json);
    http_reply(data, status, JSON_TYPE, text);
}

static void start_container(http_exchange *exchange)
{
    struct broker *broker = exchange->owner;
    struct job *job = exchange->data;
    struct review *review = &job->review;
    if (ch_equal(label_of(review->details, LABEL_BINDS), BINDS_ONCE)) {
        if (ch_list_has(ch_strvec_list(&broker->started), review->subject)) {
            malformed(review, "a second start could displace the protected paths in this "
                              "container's binds; create it again, or bind on a folder like /app");
            send_refusal(exchange);
            return;
        }
        ch_strvec_push(&broker->started, review->subject);
    }
    const char *ports = label_of(review->details, LABEL_PORTS);
    job->starting = *ports != '\0';
    if (job->starting)
        gates_open(broker, review->subject, ports, forward, exchange);
    else
        forward(NULL, exchange);
}

static void rewrite_request(http_exchange *exchange)
{
    struct job *job = exchange->data;
    http_message *request = &exchange->request;
    unsigned flags = job->review.endpoint->flags;
    if (flags & ENDPOINT_BUILDS) {
        job->context = context_new(&job->review);
        request->framing = request->framing ? HTTP_BY_CHUNKS : HTTP_NO_FRAMING;
        exchange->rewrite_request = true;
        exchange->inspect_request = inspect_context;
    }
    bool archive = (flags & ENDPOINT_UPLOADS) && !(flags & ENDPOINT_UNJUDGED);
    rewrite_headers(request, archive ? "application/x-tar" : JSON_TYPE);
    free(request->target);
    request->target = target_write(&job->review.target);
    ch_strbuf_truncate(&request->body, 0);
    CH_AUTO char *body = job->review.body ? write_json(job->review.body) : ch_copy("");
    ch_strbuf_puts(&request->body, body);
    exchange->take_over = flags & ENDPOINT_HIJACKS;
    exchange->may_upgrade = exchange->take_over && ch_equal(request->upgrade, "tcp");
}

/* Whether the request removes a network in which only its gateway is left. The gateway must then
 * end first, or the engine would refuse. */
static bool frees_gateway(const struct review *review)
{
    const cJSON *members = MEMBER(review->details, "Containers");
    return ch_equal(review->method, "DELETE") && review->endpoint->subject == &network_kind &&
           cJSON_GetArraySize(members) == 1 && is_gateway_entry(json_first(members));
}

static void carry_out(http_exchange *exchange)
{
    struct broker *broker = exchange->owner;
    const struct review *review = &((struct job *)exchange->data)->review;
    const http_message *request = &exchange->request;
    unsigned flags = review->endpoint->flags;
    rewrite_request(exchange);
    if (flags & ENDPOINT_NOTHING) {
        http_reply(exchange, 200, JSON_TYPE, "{}\n");
    } else if ((flags & ENDPOINT_CREATES) && review->body) {
        /* Send it as our own call, since those are waited for at the end. Otherwise the clean-up
         * could finish before the object is created, and miss it. */
        engine_call(broker, "POST", request->target, request->body.data, on_created, exchange);
    } else if (flags & ENDPOINT_STARTS) {
        start_container(exchange);
    } else if (((flags & ENDPOINT_REMOVES) && *label_of(review->details, LABEL_PORTS)) ||
               frees_gateway(review)) {
        orders_release(broker, review->subject, on_released, exchange);
    } else {
        forward(NULL, exchange);
    }
}

/* Has the plugin start the idle sandbox for each base network in turn (see judge/seal.h), and then
 * carries out the request. It is its own callback. */
static void order_holders(CH_UNUSED int fd, const char *failure, void *data)
{
    http_exchange *exchange = data;
    struct job *job = exchange->data;
    if (failure) {
        forward(failure, exchange);
    } else if (job->holders_started == job->review.bases.count) {
        carry_out(exchange);
    } else {
        struct order order = {ORDER_HOLD_BRIDGE};
        (void)snprintf(order.container, sizeof order.container, "%s",
                       job->review.bases.items[job->holders_started]);
        (void)snprintf(order.image, sizeof order.image, "%s",
                       job->review.holders.items[job->holders_started++]);
        orders_send(exchange->owner, &order, order_holders, exchange);
    }
}

/* ---- The review ------------------------------------------------------------------------------ */

static void try_request(http_exchange *exchange);

static void on_answered(int status, cJSON *json, void *data)
{
    http_exchange *exchange = data;
    struct job *job = exchange->data;
    job->facts->status = status;
    job->facts->json = json;
    try_request(exchange);
}

static void try_request(http_exchange *exchange)
{
    struct broker *broker = exchange->owner;
    struct job *job = exchange->data;
    const http_message *request = &exchange->request;
    review_free(&job->review);
    if (broker->ending)
        http_refuse(exchange, 503, "copilot_here: the sandbox has ended");
    else if (review_open(&job->review, request->target) == 0 &&
             review_judge(&job->review, request->body.data, request->body.length) == 0)
        order_holders(-1, NULL, exchange);
    else if (job->review.status)
        send_refusal(exchange);
    else if (ch_equal(job->facts->method, METHOD_GATEWAY))
        gateway_ask(broker, job->facts, &job->reserved_gateway, on_answered, exchange);
    else
        engine_call(broker, job->facts->method, job->facts->target, job->facts->body, on_answered,
                    exchange);
}

static int note_use(struct broker *broker, ch_error *err)
{
    if (!broker->used && ch_write_below(broker->folder, USED_FILE, "", 0, 0600, false, err) < 0)
        return -1;
    broker->used = true;
    return 0;
}

static void on_request(http_exchange *exchange)
{
    struct broker *broker = exchange->owner;
    struct job *job = exchange->data = ch_alloc(sizeof *job);
    struct review *review = &job->review;
    *review = (struct review){&broker->session, exchange->request.method, &job->facts};
    if (review_open(review, exchange->request.target) < 0)
        send_refusal(exchange);
    else if ((review->endpoint->flags & ENDPOINT_CREATES) && note_use(broker, &review->err) < 0)
        http_refuse(exchange, 500, "copilot_here: %s", review->err.message);
    else if (review->endpoint->flags & ENDPOINT_UPLOADS)
        try_request(exchange);
    else
        http_hold_request(exchange, BODY_LIMIT, try_request);
}

/* ---- And back -------------------------------------------------------------------------------- */

static void on_answer_held(http_exchange *exchange)
{
    const struct job *job = exchange->data;
    ch_strbuf *body = &exchange->response.body;
    CH_AUTO_JSON cJSON *json = cJSON_Parse(ch_strbuf_text(body));
    if (!json) {
        http_refuse(exchange, 502, "copilot_here: the engine's answer is not JSON");
        return;
    }
    rewrite_answer(exchange->owner, job->review.endpoint->answer, json);
    CH_AUTO char *text = write_json(json);
    ch_strbuf_truncate(body, 0);
    ch_strbuf_printf(body, "%s\n", text);
    http_deliver(exchange);
}

static void on_swept(CH_UNUSED const char *failure, void *data)
{
    http_deliver(data);
}

/* The base of the network that the request has removed, or "". */
static const char *freed_base(const http_exchange *exchange)
{
    const struct review *review = &((const struct job *)exchange->data)->review;
    bool removed = ch_equal(review->method, "DELETE") && exchange->response.status == 204;
    return removed && review->endpoint->subject == &network_kind
               ? label_of(review->details, LABEL_BASE)
               : "";
}

static void on_base_removed(CH_UNUSED int status, cJSON *json, void *data)
{
    cJSON_Delete(json);
    http_deliver(data);
}

static void remove_base(CH_UNUSED int fd, CH_UNUSED const char *failure, void *data)
{
    http_exchange *exchange = data;
    CH_AUTO char *target = ch_format("/networks/%s", freed_base(exchange));
    engine_call(exchange->owner, "DELETE", target, NULL, on_base_removed, exchange);
}

static void on_response(http_exchange *exchange)
{
    const struct endpoint *endpoint = ((struct job *)exchange->data)->review.endpoint;
    http_message *response = &exchange->response;
    /* Clients choose between BuildKit and the classic builder by this. */
    if (http_header_value(response, "Builder-Version"))
        http_set_header(response, "Builder-Version", "1");
    if (endpoint->answer && response->status == 200)
        http_hold_response(exchange, ANSWER_LIMIT, on_answer_held);
    else if ((endpoint->flags & ENDPOINT_STOPS) && response->status == 204)
        gates_sweep(exchange->owner, on_swept, exchange);
    else if (*freed_base(exchange))
        orders_release(exchange->owner, freed_base(exchange), remove_base, exchange);
    else
        http_deliver(exchange);
}

static void write_log(const http_exchange *exchange, const struct job *job)
{
    const struct broker *broker = exchange->owner;
    const struct review *review = job ? &job->review : &(struct review){0};
    bool failed = exchange->failure && exchange->response.status / 100 == 4;
    bool blocked = failed || (job && job->refused);
    /* The query can hold a build's secrets. */
    CH_AUTO char *target = ch_copy(exchange->request.target ? exchange->request.target : "");
    target[strcspn(target, "?")] = '\0';
    const char *cause = failed    ? exchange->failure
                        : blocked ? review->err.message
                                  : review->overlooked;
    CH_AUTO char *reason = ch_printable(cause ? cause : "allowed", false);
    CH_AUTO_JSON cJSON *entry = cJSON_CreateObject();
    set_text(entry, "action", blocked ? "BLOCK" : "ALLOW");
    set_text(entry, "method", exchange->request.method ? exchange->request.method : "");
    set_text(entry, "target", target);
    set_text(entry, "reason", reason);
    set_text(entry, "mode", broker->session.rules.switches.monitor ? "monitor" : "enforce");
    json_log_write(broker->log, entry);
}

static void on_done(http_exchange *exchange)
{
    struct broker *broker = exchange->owner;
    CH_AUTO struct job *job = exchange->data;
    if (broker->log >= 0)
        write_log(exchange, job);
    if (!job)
        return;
    if (job->starting)
        gates_started(broker, job->review.subject);
    bool stopped = job->review.endpoint && (job->review.endpoint->flags & ENDPOINT_STOPS);
    int status = exchange->response.status;
    if ((job->starting && status >= 400) || (stopped && status == 200))
        gates_sweep(broker, NULL, NULL);
    gateway_unreserve(broker, &job->reserved_gateway);
    context_free(job->context);
    review_free(&job->review);
    facts_free(&job->facts);
}

const http_hooks broker_hooks = {
    .request = on_request, .response = on_response, .done = on_done, .explain = explain};
