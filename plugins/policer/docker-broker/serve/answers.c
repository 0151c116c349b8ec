/* Rewrites the engine's responses: hides what the sandbox does not own, and shows the sandbox's
 * gates as published ports. */
#include "../judge/images.h"
#include "../judge/outbound.h"
#include "broker.h"

#define LOOPBACK "127.0.0.1"

static void keep_only(const struct session *session, cJSON *list,
                      bool (*keeps)(const struct session *, const cJSON *))
{
    for (cJSON *item = json_first(list), *next; item; item = next) {
        next = item->next;
        if (!keeps(session, item))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

static void add_binding(cJSON *map, unsigned inner, unsigned outer)
{
    CH_AUTO char *key = ch_format("%u/tcp", inner);
    CH_AUTO char *port = ch_format("%.0u", outer); /* 0 becomes "" */
    cJSON *binding = cJSON_CreateObject();
    set_text(binding, "HostIp", LOOPBACK);
    set_text(binding, "HostPort", port);
    cJSON_AddItemToArray(json_array_at(map, key), binding);
}

static void describe_ports(const struct broker *broker, cJSON *container)
{
    const char *ports = label_of(container, LABEL_PORTS);
    bool running = cJSON_IsTrue(MEMBER(container, "State", "Running"));
    struct port_pair pair;
    for (size_t index = 0; next_port_pair(&ports, &pair); index++) {
        unsigned outer = gates_port(broker, TEXT(container, "Id"), index);
        add_binding(json_object_at(json_object_at(container, "HostConfig"), "PortBindings"),
                    pair.inner, pair.outer);
        if (running && outer)
            add_binding(json_object_at(json_object_at(container, "NetworkSettings"), "Ports"),
                        pair.inner, outer);
    }
}

/* The entry for a port that is exposed and not yet shown as published, or a new one. */
static cJSON *listed_port(cJSON *list, unsigned inner)
{
    JSON_EACH (entry, list)
        if (cJSON_GetNumberValue(MEMBER(entry, "PrivatePort")) == inner &&
            !MEMBER(entry, "PublicPort") && has_word("tcp", TEXT(entry, "Type")))
            return entry;
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToArray(list, entry);
    cJSON_AddNumberToObject(entry, "PrivatePort", inner);
    set_text(entry, "Type", "tcp");
    return entry;
}

static void list_ports(const struct broker *broker, cJSON *container)
{
    const char *ports = label_of(container, LABEL_PORTS);
    struct port_pair pair;
    for (size_t index = 0; next_port_pair(&ports, &pair); index++) {
        unsigned outer = gates_port(broker, TEXT(container, "Id"), index);
        if (!outer || !has_word("running paused", TEXT(container, "State")))
            continue;
        cJSON *entry = listed_port(json_array_at(container, "Ports"), pair.inner);
        set_text(entry, "IP", LOOPBACK);
        cJSON_AddNumberToObject(entry, "PublicPort", outer);
    }
}

static bool is_no_gateway(CH_UNUSED const struct session *session, const cJSON *entry)
{
    return !is_gateway_entry(entry);
}

void rewrite_answer(const struct broker *broker, enum answer kind, cJSON *json)
{
    if (kind == ANSWER_CONTAINER) {
        describe_ports(broker, json);
        return;
    }
    /* Hide the gateway, since Compose does not remove a network that still has a container. */
    if (kind == ANSWER_NETWORK) {
        keep_only(&broker->session, MEMBER(json, "Containers"), is_no_gateway);
        return;
    }
    cJSON *list = kind == ANSWER_VOLUMES ? MEMBER(json, "Volumes") : json;
    keep_only(&broker->session, list, kind == ANSWER_IMAGES ? is_usable_image : is_own);
    JSON_EACH (container, kind == ANSWER_CONTAINERS ? list : NULL)
        list_ports(broker, container);
}
