/*
 * Networks and published ports. No port is ever published on the host: the request is kept in a
 * label, and the program opens a gate for it in the sandbox.
 */
#include "endpoints.h"
#include "seal.h"
#include "util/text.h"

enum {
    PORT_LIMIT = 128
};

static int prepare_network(struct review *review, cJSON *network)
{
    set_run_label(review->session, json_object_at(network, "Labels"), LABEL_OWNER);
    json_set(network, "CheckDuplicate", cJSON_CreateTrue());
    return is_sealed(review->session) ? seal_network(review, network) : 0;
}

int judge_network_create(struct review *review)
{
    if (is_sealed(review->session) && review->session->podman)
        return refuse(review, "Podman's networks reach the host and its DNS, so with Airlock or "
                              "--offline only Docker can make one");
    if (!find_own(review, &network_kind, TEXT(review->body, "Name")))
        return -1;
    return prepare_network(review, review->body);
}

/* What stands in for the engine's default network in a sealed sandbox. */
static const char *sealed_network(struct review *review)
{
    CH_AUTO char *name = ch_format("copilot_here-%s", review->session->id);
    const struct fact *fact = find_own(review, &network_kind, name);
    if (!fact || fact->status == 200)
        return fact ? TEXT(fact->json, "Id") : NULL;
    CH_AUTO_JSON cJSON *network = cJSON_CreateObject();
    const char *id = NULL;
    set_text(network, "Name", name);
    if (prepare_network(review, network) < 0 ||
        create_network(review, network, LABEL_OWNER, &id) < 0)
        return NULL;
    return id;
}

/* Gives what the engine may be told in place of the name, or NULL when the review must stop. */
static const char *judge_network(struct review *review, const char *name)
{
    if (!*name || has_word("default bridge", name)) {
        if (!is_sealed(review->session))
            return name;
        return review->session->podman ? "none" : sealed_network(review);
    }
    if (ch_equal(name, "none"))
        return name;
    if (ch_equal(name, "host"))
        return need_waiver(review, GUARD_NAMESPACES, "the host's network") < 0 ? NULL : name;
    const cJSON *network = need_own(review, &network_kind, name);
    return network ? TEXT(network, "Id") : NULL;
}

static int judge_links(struct review *review, const cJSON *links)
{
    JSON_EACH (item, links) {
        const char *text = item->valuestring + strspn(item->valuestring, "/");
        CH_AUTO char *name = ch_copy_n(text, strcspn(text, ":"));
        const char *alias = text[strlen(name)] ? text + strlen(name) + 1 : name;
        const cJSON *other = need_own(review, &container_kind, name);
        if (!other)
            return -1;
        CH_AUTO char *link = ch_format("%s:%s", TEXT(other, "Id"), alias);
        cJSON_SetValuestring(item, link);
    }
    return 0;
}

int judge_network_connect(struct review *review)
{
    const cJSON *container = need_own(review, &container_kind, TEXT(review->body, "Container"));
    if (!container)
        return -1;
    set_text(review->body, "Container", TEXT(container, "Id"));
    need_holder(review, review->details);
    return judge_links(review, MEMBER(review->body, "EndpointConfig", "Links"));
}

int judge_container_start(struct review *review)
{
    if (!is_sealed(review->session) || review->session->podman)
        return 0;
    JSON_EACH (item, MEMBER(review->details, "NetworkSettings", "Networks")) {
        if (ch_equal(item->string, "none"))
            continue;
        const cJSON *network = need_own(review, &network_kind, item->string);
        if (!network)
            return -1;
        need_holder(review, network);
    }
    return 0;
}

static int judge_endpoints(struct review *review)
{
    cJSON *config = MEMBER(review->body, "NetworkingConfig");
    CH_AUTO_JSON cJSON *judged = cJSON_CreateObject();
    JSON_EACH (item, MEMBER(config, "EndpointsConfig")) {
        const char *network = judge_network(review, item->string);
        if (!network || judge_links(review, MEMBER(item, "Links")) < 0)
            return -1;
        if (!ch_equal(network, "none"))
            json_set(judged, network, cJSON_Duplicate(item, true));
    }
    if (config)
        json_set(config, "EndpointsConfig", CH_TAKE(judged));
    return 0;
}

int judge_networking(struct review *review, cJSON *host)
{
    int shared = judge_shared_namespace(review, host, "NetworkMode");
    if (shared < 0 || judge_links(review, MEMBER(host, "Links")) < 0 || judge_endpoints(review) < 0)
        return -1;
    if (shared)
        return 0;
    review->wants_no_network = ch_equal(TEXT(host, "NetworkMode"), "none");
    const char *network = judge_network(review, TEXT(host, "NetworkMode"));
    if (!network)
        return -1;
    set_text(host, "NetworkMode", network);
    /* Docker's resolver would forward names to the host's, which is a way out. A DNS server that is
     * set for the container is asked from inside its network, and none listens on 127.0.0.1. */
    if (is_sealed(review->session) && review->session->podman)
        cJSON_DeleteItemFromObject(host, "Dns");
    else if (is_sealed(review->session))
        json_set(host, "Dns", json_from_list(CH_LIST("127.0.0.1")));
    return 0;
}

/* Gives the number of a "6379/tcp" or a "6379", or 0. */
static uint64_t tcp_port(const char *key)
{
    CH_AUTO char *digits = ch_copy_n(key, strlen(key) - (ch_has_suffix(key, "/tcp") ? 4 : 0));
    uint64_t port = 0;
    return ch_parse_number(digits, UINT16_MAX, &port) ? port : 0;
}

static int add_bindings(struct review *review, const cJSON *bindings, ch_strvec *ports)
{
    unsigned inner = (unsigned)tcp_port(bindings->string);
    if (!inner)
        return refuse(review, "the port %s cannot be published, as only TCP ports can",
                      bindings->string);
    if (!json_first(bindings))
        ch_strvec_pushf(ports, "%u:0", inner);
    JSON_EACH (binding, bindings) {
        const char *text = json_string(binding, "HostPort");
        uint64_t outer = 0;
        if (text && *text && !ch_parse_number(text, UINT16_MAX, &outer))
            return malformed(review, "\"%s\" is not one port; give a number, or none", text);
        CH_AUTO char *pair = ch_format("%u:%u", inner, (unsigned)outer);
        if (ports->count <= PORT_LIMIT && !ch_list_has(ch_strvec_list(ports), pair))
            ch_strvec_push(ports, pair);
    }
    return 0;
}

static void add_exposed(const cJSON *exposed, ch_strvec *ports)
{
    JSON_EACH (item, cJSON_IsObject(exposed) ? exposed : NULL) {
        CH_AUTO char *inner = ch_format("%u:", (unsigned)tcp_port(item->string));
        bool skipped = *inner == '0' || ports->count > PORT_LIMIT;
        CH_EACH_STRING (pair, ch_strvec_list(ports))
            skipped |= ch_skip_prefix(pair, inner) != NULL;
        if (!skipped)
            ch_strvec_pushf(ports, "%s0", inner);
    }
}

int judge_ports(struct review *review, cJSON *host, const cJSON *image)
{
    CH_AUTO_STRVEC ch_strvec ports = {0};
    JSON_EACH (bindings, MEMBER(host, "PortBindings"))
        if (add_bindings(review, bindings, &ports) < 0)
            return -1;
    if (cJSON_IsTrue(MEMBER(host, "PublishAllPorts"))) {
        add_exposed(MEMBER(review->body, "ExposedPorts"), &ports);
        add_exposed(MEMBER(image, "Config", "ExposedPorts"), &ports);
    }
    if (ports.count > PORT_LIMIT)
        return refuse(review, "a container can publish at most %d ports", PORT_LIMIT);
    cJSON_DeleteItemFromObject(host, "PortBindings");
    cJSON_DeleteItemFromObject(host, "PublishAllPorts");
    CH_AUTO char *label = ch_list_join(ch_strvec_list(&ports), " ");
    set_text(MEMBER(review->body, "Labels"), LABEL_PORTS, label);
    return 0;
}
