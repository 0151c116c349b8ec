/* Sends the broker's own requests to the engine, such as the look-ups that a review needs. */
#include "broker.h"
#include "common/http/fetch.h"
#include "util/text.h"

enum {
    CALL_SECONDS = 600 /* the engine answers nothing about a container while it copies files */
};

struct call {
    struct broker *broker;
    engine_answered *then;
    void *data;
    const char *method;
    char *target, *body;
    struct call *next; /* in the broker's queue */
};

static cJSON *parse_base64(const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    CH_AUTO_STRBUF ch_strbuf plain = {0};
    unsigned bits = 0;
    for (unsigned count = 0; *text; text++) {
        /* Podman uses the alphabet for URLs. */
        const char *digit = strchr(digits, *text == '-' ? '+' : *text == '_' ? '/' : *text);
        if (!digit)
            break;
        bits = (bits & 0xff) << 6 | (unsigned)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            ch_strbuf_add(&plain, &(unsigned char){(unsigned char)(bits >> count)}, 1);
        }
    }
    return cJSON_Parse(ch_strbuf_text(&plain));
}

static void on_fetched(const http_message *response, const char *failure, void *data);

static void send_call(struct call *call)
{
    CH_AUTO char *target = call->target;
    CH_AUTO char *body = call->body;
    const struct broker *broker = call->broker;
    http_fetch_request request = {broker->engine, call->method, target,
                                  body,           ANSWER_LIMIT, CALL_SECONDS};
    http_fetch(broker->base, &request, on_fetched, call);
}

static void on_fetched(const http_message *response, const char *failure, void *data)
{
    CH_AUTO struct call *call = data;
    call->broker->calls--;
    if (call->broker->queue == call) {
        call->broker->queue = call->next;
        if (call->next)
            send_call(call->next);
    }
    if (!response) {
        cJSON *json = cJSON_CreateObject();
        CH_AUTO char *message = ch_format("the container engine failed: %s", failure);
        set_text(json, "message", message);
        call->then(502, json, call->data);
        return;
    }
    const char *stat = http_header_value(response, "X-Docker-Container-Path-Stat");
    call->then(response->status,
               stat ? parse_base64(stat) : cJSON_Parse(ch_strbuf_text(&response->body)),
               call->data);
}

void engine_call(struct broker *broker, const char *method, const char *target, const char *body,
                 engine_answered *then, void *data)
{
    struct call *call = ch_alloc(sizeof *call);
    *call = (struct call){broker, then, data, method, ch_copy(target), ch_copy(body)};
    broker->calls++;
    /* Asked for two networks of one name at once, Docker makes both, and then finds neither. */
    if (ch_has_suffix(target, "/networks/create")) {
        struct call **end = &broker->queue;
        while (*end)
            end = &(*end)->next;
        *end = call;
        if (broker->queue != call)
            return;
    }
    send_call(call);
}

void engine_settle(struct broker *broker)
{
    while (broker->calls)
        (void)event_base_loop(broker->base, EVLOOP_ONCE);
}
