#include "seal.h"

#include "owner.h"
#include "util/text.h"

int create_network(struct review *review, const cJSON *network, const char *label, const char **id)
{
    const struct fact *fact = ask_engine(review, "POST", network, "/networks/create");
    /* Another request made it meanwhile. The query has no effect, except that it keeps ask_engine()
     * from returning the earlier 404. */
    if (fact && fact->status == 409)
        fact = ask_engine(review, "GET", NULL, "/networks/%s?verbose=false", TEXT(network, "Name"));
    if (!fact)
        return -1;
    if (fact->status != 201 && !ch_equal(label_of(fact->json, label), review->session->id))
        return pass_engine_error(review, fact);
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

static int create_base(struct review *review, const char *name, const char **id)
{
    CH_AUTO char *own_name = ch_format("copilot_here-%s-under-%s", review->session->id, name);
    CH_AUTO_JSON cJSON *base = cJSON_CreateObject();
    set_text(base, "Name", own_name);
    set_run_label(review->session, json_object_at(base, "Labels"), LABEL_HELPER);
    close_off(base, "bridge", "com.docker.network.bridge.inhibit_ipv4", "true");
    return create_network(review, base, LABEL_HELPER, id);
}

const char *need_empty_image(struct review *review)
{
    const struct fact *image = ask_engine(
        review, "POST", NULL, "/images/create?fromSrc=-&changes=LABEL+" LABEL_HELPER "%%3D%s",
        review->session->id);
    if (image && ch_skip_prefix(TEXT(image->json, "status"), "sha256:"))
        return TEXT(image->json, "status");
    if (image)
        pass_engine_error(review, image);
    return NULL;
}

int seal_network(struct review *review, cJSON *network)
{
    const char *base = NULL;
    if (create_base(review, TEXT(network, "Name"), &base) < 0)
        return -1;
    /* The holder is on the bridge itself, so its image is an empty one that can run nothing. */
    const char *image = need_empty_image(review);
    if (!image)
        return -1;
    CH_AUTO char *bridge = ch_format("br-%.12s", base);
    close_off(network, "macvlan", "parent", bridge);
    set_text(MEMBER(network, "Labels"), LABEL_BASE, base);
    set_text(MEMBER(network, "Labels"), LABEL_HOLDER, image);
    return 0;
}

void need_holder(struct review *review, const cJSON *network)
{
    if (!*label_of(network, LABEL_BASE))
        return;
    ch_strvec_push(&review->bases, label_of(network, LABEL_BASE));
    ch_strvec_push(&review->holders, label_of(network, LABEL_HOLDER));
}
