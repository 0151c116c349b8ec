#include "outbound.h"

#include "owner.h"
#include "seal.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define BUILD_CA "/dev/shm/airlock-ca.pem" /* where no layer keeps it */
#define PEM_END "-----END CERTIFICATE-----"

enum {
    CA_FILE_LIMIT = 16 << 20
};

bool is_gateway_entry(const cJSON *entry)
{
    return ch_skip_prefix(TEXT(entry, "Name"), "copilot_here-") != NULL;
}

/* Starts the gateway if needed, and returns its details. It is inspected because a list may not
 * show yet that it runs, whereas inspecting waits for that. */
static const cJSON *need_gateway(struct review *review, const char *key, const cJSON *wanted)
{
    const struct fact *fact = ask_engine(review, METHOD_GATEWAY, wanted, "%s", key);
    if (fact && fact->status == 200)
        fact = ask_engine(review, "GET", NULL, "/containers/%s/json",
                          TEXT(json_first(fact->json), "Id"));
    if (fact && fact->status != 200)
        pass_engine_error(review, fact);
    return fact && fact->status == 200 ? fact->json : NULL;
}

static int use_network_gateway(struct review *review, cJSON *host)
{
    const cJSON *network = need_own(review, &network_kind, TEXT(host, "NetworkMode"));
    if (!network)
        return -1;
    CH_AUTO_JSON cJSON *wanted = cJSON_CreateObject();
    set_text(wanted, "Image", label_of(network, LABEL_HOLDER));
    set_text(wanted, "Network", TEXT(network, "Id"));
    const cJSON *gateway = need_gateway(review, TEXT(network, "Id"), wanted);
    if (!gateway)
        return -1;
    const char *address =
        TEXT(json_first(MEMBER(gateway, "NetworkSettings", "Networks")), "IPAddress");
    if (*address)
        json_set(host, "Dns", json_from_list(CH_LIST(address)));
    return 0;
}

static void add_read_only_bind(cJSON *host, const char *source, const char *target)
{
    JSON_EACH (mount, MEMBER(host, "Mounts"))
        if (ch_equal(TEXT(mount, "Target"), target))
            return;
    cJSON *mount = cJSON_CreateObject();
    cJSON_AddItemToArray(json_array_at(host, "Mounts"), mount);
    set_text(mount, "Type", "bind");
    set_text(mount, "Source", source);
    set_text(mount, "Target", target);
    cJSON_AddTrueToObject(mount, "ReadOnly");
}

/* A gateway is used again once its container has been removed. */
static int use_own_gateway(struct review *review, cJSON *host, const cJSON *image)
{
    CH_AUTO char *filters = ch_format("{\"label\":[\"" LABEL_OWNER "=%s\"]}", review->session->id);
    CH_AUTO char *encoded = query_encode(filters);
    const struct fact *listed =
        ask_engine(review, "GET", NULL, "/containers/json?all=1&filters=%s", encoded);
    if (!listed || listed->status != 200)
        return listed ? pass_engine_error(review, listed) : -1;
    CH_AUTO_JSON cJSON *wanted = cJSON_CreateObject();
    set_text(wanted, "Image", TEXT(image, "Id"));
    JSON_EACH (container, listed->json)
        set_text(json_object_at(wanted, "Taken"), label_of(container, LABEL_USES_GATEWAY), "");
    const cJSON *gateway = need_gateway(review, "", wanted);
    if (!gateway)
        return -1;
    CH_AUTO char *mode = ch_format("container:%s", TEXT(gateway, "Id"));
    set_text(host, "NetworkMode", mode);
    set_text(MEMBER(review->body, "Labels"), LABEL_USES_GATEWAY, label_of(gateway, LABEL_GATEWAY));
    /* Podman refuses these beside another container's network. */
    cJSON_DeleteItemFromObject(host, "ExtraHosts");
    add_read_only_bind(host, TEXT(review->session->outbound, "resolver"), "/etc/resolv.conf");
    return 0;
}

static bool has_variable(const cJSON *list, const char *name)
{
    JSON_EACH (item, list) {
        const char *rest = ch_skip_prefix(text_of(item), name);
        if (rest && (!*rest || *rest == '='))
            return true;
    }
    return false;
}

/* Adds Airlock's variables, except those that the client has set. A variable that holds options,
 * such as JAVA_TOOL_OPTIONS, is also left alone if the image sets it, so that its options are not
 * lost. */
static void add_variables(struct review *review, const cJSON *variables, const cJSON *image)
{
    JSON_EACH (variable, variables) {
        bool options = *text_of(variable) == '-';
        if (has_variable(MEMBER(review->body, "Env"), variable->string) ||
            (options && has_variable(MEMBER(image, "Config", "Env"), variable->string)))
            continue;
        CH_AUTO char *text = ch_format("%s=%s", variable->string, text_of(variable));
        cJSON_AddItemToArray(json_array_at(review->body, "Env"), cJSON_CreateString(text));
    }
}

int outbound_container(struct review *review, cJSON *host, const cJSON *image)
{
    const cJSON *outbound = review->session->outbound;
    if (!outbound || review->wants_no_network)
        return 0;
    bool podman = review->session->podman;
    if (!ch_skip_prefix(TEXT(host, "NetworkMode"), "container:") &&
        (podman ? use_own_gateway(review, host, image) : use_network_gateway(review, host)) < 0)
        return -1;
    CH_AUTO char *source = ch_path_parent(TEXT(outbound, "ca_source"));
    CH_AUTO char *target = ch_path_parent(TEXT(outbound, "ca_target"));
    add_read_only_bind(host, source, target);
    add_variables(review, MEMBER(outbound, "trust"), image);
    if (podman)
        add_variables(review, MEMBER(outbound, "proxy"), image);
    return 0;
}

const cJSON *outbound_build_gateway(struct review *review)
{
    const char *image = need_empty_image(review);
    if (!image)
        return NULL;
    CH_AUTO_JSON cJSON *wanted = cJSON_CreateObject();
    set_text(wanted, "Image", image);
    /* Docker's steps share the gateway's resolv.conf. Podman's do not, and have only variables. */
    set_text(wanted, "Dns", review->session->podman ? "" : CH_SANDBOX_RESOLVER);
    return need_gateway(review, "builds", wanted);
}

/* A build can mount nothing, so each step writes the CA for itself. The first certificate of the
 * file is the proxy's own. All of this text is ours, and holds no quote. */
int outbound_build_arguments(struct review *review, cJSON *arguments)
{
    const cJSON *outbound = review->session->outbound;
    CH_AUTO_STRBUF ch_strbuf bundle = {0}, script = {0};
    ch_error err;
    const char *end = ch_read_file(TEXT(outbound, "ca_source"), CA_FILE_LIMIT, &bundle, &err) > 0
                          ? strstr(ch_strbuf_text(&bundle), PEM_END)
                          : NULL;
    if (!end)
        return malformed(review, "Airlock's certificate cannot be read; start the sandbox again");
    ch_strbuf_printf(&script, "echo '%.*s" PEM_END "' >" BUILD_CA "; export",
                     (int)(end - bundle.data), bundle.data);
    JSON_EACH (variable, MEMBER(outbound, "trust"))
        if (ch_equal(text_of(variable), TEXT(outbound, "ca_target")))
            ch_strbuf_printf(&script, " %s=" BUILD_CA, variable->string);
    JSON_EACH (variable, MEMBER(outbound, "proxy"))
        ch_strbuf_printf(&script, " %s='%s'", variable->string, text_of(variable));
    set_text(arguments, BUILD_SETUP, script.data);
    return 0;
}
