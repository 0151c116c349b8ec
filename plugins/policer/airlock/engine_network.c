/* SANDBOX_FLAGS="--network NAME": the proxy, and not the agent, reaches that network's containers.
 * Their addresses may mean nothing on the host, so a side sandbox on the network dials them. */
#include "airlock.h"

#include "util/entries.h"
#include "util/spawn.h"
#include "util/text.h"

enum {
    ENGINE_SECONDS = 30,
    /* How long the list of containers is reused, since listing takes two calls of the engine. An
     * unknown name with a dot is seldom a container's, so it causes a new listing less often. */
    FRESH_MS = 1000,
    DOTTED_FRESH_MS = 30000,
};

int engine_network_join(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    engine_network *network = &((airlock *)host->state)->network;
    const ch_engine_network *wanted = CH_FIRST(ch_engine_network, host, plan);
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    if (!wanted || ch_equal(wanted->name, "host"))
        return 0;
    ch_plan *side;
    if (host->new_plan(host, &side, err) < 0)
        return -1;
    host->remove(side, host->next(side, ch_network_kind, NULL));
    network->name = wanted->name;
    if ((image && host->add(host, side, &image->entry, err) < 0) ||
        host->add(host, side, &wanted->entry, err) < 0 ||
        host->launch(host, side, (const int[]){-1, -1, -1}, &network->sandbox, err) < 0)
        return ch_fail_within(err, "Airlock cannot join the network %s", wanted->name);
    return 0;
}

static int ask_engine(const ch_host *host, const char *const *words, const char *const *more,
                      ch_strbuf *output, ch_error *err)
{
    const ch_engine *engine;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    if (host->describe_engine(host, &engine, err) < 0)
        return -1;
    ch_strvec_extend(&argv, engine->cli);
    ch_strvec_extend(&argv, words);
    ch_strvec_extend(&argv, more);
    return ch_run(&(ch_process){.argv = ch_strvec_list(&argv)}, ENGINE_SECONDS, output, err);
}

static void add_names(engine_network *network, const cJSON *container)
{
    const cJSON *networks =
        cJSON_GetObjectItem(cJSON_GetObjectItem(container, "NetworkSettings"), "Networks");
    const cJSON *joined = cJSON_GetObjectItemCaseSensitive(networks, network->name);
    const char *address = json_string(joined, "IPAddress"), *own = json_string(container, "Name");
    if (!address || !*address || !own)
        return;
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_push(&names, address, own + (*own == '/'));
    json_strings(joined, "Aliases", &names);
    json_strings(joined, "DNSNames", &names);
    CH_EACH_STRING (name, ch_strvec_list(&names))
        json_set(network->addresses, name, cJSON_CreateString(address));
}

static int list_containers(const ch_host *host, engine_network *network, ch_error *err)
{
    CH_AUTO char *filter = ch_format("--filter=network=%s", network->name);
    CH_AUTO_STRBUF ch_strbuf listing = {0}, details = {0};
    CH_AUTO_STRVEC ch_strvec ids = {0};
    if (ask_engine(host, CH_LIST("ps", "--quiet", filter), NULL, &listing, err) != 0)
        return -1;
    ch_strvec_split(&ids, ch_strbuf_text(&listing), "\n");
    /* If a container has just gone, inspect fails but still describes the others. */
    if (ids.count &&
        ask_engine(host, CH_LIST("container", "inspect"), ch_strvec_list(&ids), &details, err) < 0)
        return -1;
    CH_AUTO_JSON cJSON *containers = cJSON_Parse(ch_strbuf_text(&details));
    json_delete(&network->addresses);
    network->addresses = cJSON_CreateObject();
    network->listed = ch_now_ms();
    JSON_EACH (container, containers)
        add_names(network, container);
    return 0;
}

int engine_network_dial(const ch_host *host, const char *name, uint16_t port, int *fd,
                        ch_error *err)
{
    engine_network *network = &((airlock *)host->state)->network;
    bool unlikely = strchr(name, '.') && !json_string(network->addresses, name);
    if ((!network->addresses ||
         ch_now_ms() - network->listed > (unlikely ? DOTTED_FRESH_MS : FRESH_MS)) &&
        list_containers(host, network, err) < 0)
        return ch_fail_within(err, "cannot list the network %s", network->name);
    const char *address = json_string(network->addresses, name);
    return address ? host->dial(host, network->sandbox, address, port, fd, err) : 0;
}

int engine_network_leave(const ch_host *host, ch_error *err)
{
    engine_network *network = &((airlock *)host->state)->network;
    int code;
    json_delete(&network->addresses);
    return network->sandbox ? host->wait(host, CH_TAKE(network->sandbox), true, &code, err) : 0;
}
