/* Answers a METHOD_GATEWAY question: has the plugin start the gateway, and then lists it. */
#include "../judge/outbound.h"
#include "broker.h"
#include "util/text.h"

struct gateway_request {
    struct broker *broker;
    engine_answered *then;
    void *data;
    struct order order;
};

static void on_started(CH_UNUSED int fd, const char *failure, void *data)
{
    CH_AUTO struct gateway_request *request = data;
    if (failure) {
        cJSON *json = cJSON_CreateObject();
        CH_AUTO char *message = ch_format("copilot_here: cannot join Airlock: %s", failure);
        set_text(json, "message", message);
        request->then(500, json, request->data);
        return;
    }
    CH_AUTO char *filters =
        ch_format("{\"label\":[\"" LABEL_HELPER "=%s\",\"" LABEL_GATEWAY "=%s\"]}",
                  request->broker->session.id, request->order.container);
    CH_AUTO char *encoded = query_encode(filters);
    CH_AUTO char *target = ch_format("/containers/json?all=1&filters=%s", encoded);
    engine_call(request->broker, "GET", target, NULL, request->then, request->data);
}

/* Picks a gateway key that no container uses. It is reserved because the engine does not yet list
 * the container of a request that is still under way. */
static char *reserve_free_key(struct broker *broker, const cJSON *taken)
{
    for (unsigned number = 0;; number++) {
        CH_AUTO char *key = ch_format("container-%u", number);
        if (!MEMBER(taken, key) && !MEMBER(broker->reserved_gateways, key)) {
            set_text(broker->reserved_gateways, key, "");
            return CH_TAKE(key);
        }
    }
}

void gateway_ask(struct broker *broker, const struct fact *question, char **reserved,
                 engine_answered *then, void *data)
{
    CH_AUTO_JSON cJSON *wanted = cJSON_Parse(question->body);
    struct gateway_request *request = ch_alloc(sizeof *request);
    *request = (struct gateway_request){
        broker, then, data, {MEMBER(wanted, "Network") ? ORDER_NETWORK_GATEWAY : ORDER_GATEWAY}};
    if (!*question->target && !*reserved)
        *reserved = reserve_free_key(broker, MEMBER(wanted, "Taken"));
    struct order *order = &request->order;
    (void)snprintf(order->container, sizeof order->container, "%s",
                   *question->target ? question->target : *reserved);
    (void)snprintf(order->image, sizeof order->image, "%s", TEXT(wanted, "Image"));
    (void)snprintf(order->address, sizeof order->address, "%s", TEXT(wanted, "Dns"));
    orders_send(broker, order, on_started, request);
}

void gateway_unreserve(struct broker *broker, char **reserved)
{
    if (*reserved)
        cJSON_DeleteItemFromObjectCaseSensitive(broker->reserved_gateways, *reserved);
    free(CH_TAKE(*reserved));
}
