#include "seal.h"

#include "owner.h"
#include "util/text.h"

int create_network(struct trial *trial, const cJSON *network, const char *label, const char **id)
{
    const struct fact *fact = ask(trial, "POST", network, "/networks/create");
    /* Another request made it meanwhile. The query only makes this a new question. */
    if (fact && fact->status == 409)
        fact = ask(trial, "GET", NULL, "/networks/%s?verbose=false", TEXT(network, "Name"));
    if (!fact)
        return -1;
    if (fact->status != 201 && !ch_equal(label_of(fact->json, label), trial->court->id))
        return pass_on(trial, fact);
    *id = TEXT(fact->json, "Id");
    return 0;
}

static void close_off(cJSON *network, const char *driver, const char *option, const char *value)
{
    set_text(network, "Driver", driver);
    json_set(network, "CheckDuplicate", cJSON_CreateTrue());
    json_set(network, "Internal", cJSON_CreateTrue());
    json_set(network, "EnableIPv6", cJSON_CreateFalse());
    json_set(network, "Options", cJSON_CreateObject());
    set_text(MEMBER(network, "Options"), option, value);
}

static int create_base(struct trial *trial, const char *name, const char **id)
{
    CH_AUTO char *own_name = ch_format("copilot_here-%s-under-%s", trial->court->id, name);
    CH_AUTO_JSON cJSON *base = cJSON_CreateObject();
    set_text(base, "Name", own_name);
    mark(trial->court, json_object_at(base, "Labels"), LABEL_HELPER);
    close_off(base, "bridge", "com.docker.network.bridge.inhibit_ipv4", "true");
    return create_network(trial, base, LABEL_HELPER, id);
}

const char *need_empty_image(struct trial *trial)
{
    const struct fact *image =
        ask(trial, "POST", NULL, "/images/create?fromSrc=-&changes=LABEL+" LABEL_HELPER "%%3D%s",
            trial->court->id);
    if (image && ch_skip_prefix(TEXT(image->json, "status"), "sha256:"))
        return TEXT(image->json, "status");
    if (image)
        pass_on(trial, image);
    return NULL;
}

int seal_network(struct trial *trial, cJSON *network)
{
    const char *base = NULL;
    if (create_base(trial, TEXT(network, "Name"), &base) < 0)
        return -1;
    /* The keeper is on the bridge itself, so its image is an empty one that can run nothing. */
    const char *image = need_empty_image(trial);
    if (!image)
        return -1;
    CH_AUTO char *bridge = ch_format("br-%.12s", base);
    close_off(network, "macvlan", "parent", bridge);
    set_text(MEMBER(network, "Labels"), LABEL_BASE, base);
    set_text(MEMBER(network, "Labels"), LABEL_KEEPER, image);
    return 0;
}

void need_keeper(struct trial *trial, const cJSON *network)
{
    if (!*label_of(network, LABEL_BASE))
        return;
    ch_strvec_push(&trial->bases, label_of(network, LABEL_BASE));
    ch_strvec_push(&trial->keepers, label_of(network, LABEL_KEEPER));
}
