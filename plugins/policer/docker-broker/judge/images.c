#include "images.h"

#include "../reference.h"
#include "endpoints.h"
#include "outbound.h"
#include "util/text.h"

static bool is_built(const struct session *session, const cJSON *image)
{
    return ch_equal(label_of(image, LABEL_BUILT), session->id);
}

static bool is_listed(const struct session *session, const char *name)
{
    return reference_allowed(ch_strvec_list(&session->rules.images), name);
}

bool is_usable_image(const struct session *session, const cJSON *image)
{
    CH_EACH_STRING (key, CH_LIST("RepoTags", "RepoDigests"))
        JSON_EACH (name, MEMBER(image, key))
            if (is_listed(session, text_of(name)))
                return true;
    return is_built(session, image);
}

static const char *own_spelling(const cJSON *image, const char *name)
{
    CH_AUTO char *wanted = reference_normalise(name);
    CH_EACH_STRING (key, CH_LIST("RepoTags", "RepoDigests")) {
        JSON_EACH (item, wanted ? MEMBER(image, key) : NULL) {
            CH_AUTO char *known = reference_normalise(text_of(item));
            if (ch_equal(known, wanted))
                return item->valuestring;
        }
    }
    return NULL;
}

const char *stable_name(const cJSON *image, const char *name)
{
    const char *spelling = own_spelling(image, name);
    return spelling ? spelling : TEXT(image, "Id");
}

static int refuse_unlisted_image(struct review *review, const char *name)
{
    return refuse_if_enforcing(
        review,
        "the image %s is not in \"allowed_images\"; to allow it, run on the host: "
        "copilot_here --add-docker-broker-image %s",
        name, name);
}

static int check_name(struct review *review, const char *name)
{
    CH_AUTO char *normal = reference_normalise(name);
    if (!normal && !reference_may_be_id(name))
        return malformed(review, "\"%s\" is not the name of an image", name);
    return 0;
}

/* Gives an answer of 200 or 404, or NULL when the review must stop. */
static const struct fact *find_image(struct review *review, const char *name)
{
    if (check_name(review, name) < 0)
        return NULL;
    const struct fact *fact = ask_engine(review, "GET", NULL, "/images/%s/json", name);
    if (!fact || fact->status == 200 || fact->status == 404)
        return fact;
    pass_engine_error(review, fact);
    return NULL;
}

const cJSON *need_usable_image(struct review *review, const char *name)
{
    const struct fact *fact = find_image(review, name);
    if (!fact)
        return NULL;
    bool found = fact->status == 200;
    if (!(found ? is_usable_image(review->session, fact->json)
                : is_listed(review->session, name)) &&
        refuse_unlisted_image(review, name) < 0)
        return NULL;
    if (!found)
        pass_engine_error(review, fact);
    return found ? fact->json : NULL;
}

/* Replaces `name` with the result of stable_name(). A missing image gives a 404 even if its name is
 * not allowed, since clients look for an image before they build it. With `change`, the sandbox
 * must have built the image. */
static int identify_image(struct review *review, char **name, bool change)
{
    const struct fact *fact = find_image(review, *name);
    if (!fact)
        return -1;
    if (fact->status != 200)
        return pass_engine_error(review, fact);
    if (change && !is_built(review->session, fact->json))
        return refuse(review, "the image %s was not built by this sandbox", *name);
    if (!is_usable_image(review->session, fact->json) && refuse_unlisted_image(review, *name) < 0)
        return -1;
    CH_AUTO char *given = *name;
    *name = ch_copy(stable_name(fact->json, given));
    return 0;
}

int judge_image_read(struct review *review)
{
    return identify_image(review, &review->subject, false);
}

int judge_image_remove(struct review *review)
{
    return identify_image(review, &review->subject, true);
}

int judge_image_save(struct review *review)
{
    struct target *target = &review->target;
    for (size_t i = 0; i < target->keys.count; i++)
        if (ch_equal(target->keys.items[i], "names") &&
            identify_image(review, &target->values.items[i], false) < 0)
            return -1;
    return 0;
}

/* Checks a name that an image is about to get. It also normalises it, since Podman would match a
 * short name to any image whose name ends the same way. */
static int judge_new_tag(struct review *review, char **name)
{
    char *normal = reference_normalise(*name);
    if (!normal)
        return malformed(review, "\"%s\" is not the name of an image", *name);
    CH_AUTO char *given = *name;
    *name = normal;
    const struct fact *fact = find_image(review, normal);
    if (!fact)
        return -1;
    if (fact->status == 200 && !is_built(review->session, fact->json))
        return refuse(review, "the name %s belongs to an image that this sandbox did not build",
                      given);
    return 0;
}

/* The engines let the "tag" parameter replace a tag in the name, and take a digest there too. */
static char *name_with_tag(const struct target *target, const char *key)
{
    const char *tag = target_get(target, "tag");
    CH_AUTO char *name = ch_copy(target_get(target, key));
    if (!*tag)
        return CH_TAKE(name);
    name[strcspn(name, "@")] = '\0';
    char *colon = strrchr(name, ':');
    if (colon && !strchr(colon, '/'))
        *colon = '\0';
    return ch_format("%s%c%s", name, strchr(tag, ':') ? '@' : ':', tag);
}

/* Puts a normalised name in the query, as a repository and a tag or digest. */
static void set_name(struct target *target, const char *key, const char *normal)
{
    const char *separator = strchr(normal, '@') ? strchr(normal, '@') : strrchr(normal, ':');
    CH_AUTO char *repository = ch_copy_n(normal, (size_t)(separator - normal));
    target_set(target, key, repository);
    target_set(target, "tag", separator + 1);
}

int judge_image_tag(struct review *review)
{
    CH_AUTO char *name = name_with_tag(&review->target, "repo");
    if (identify_image(review, &review->subject, true) < 0 || judge_new_tag(review, &name) < 0)
        return -1;
    set_name(&review->target, "repo", name);
    return 0;
}

/* Gives the normalised name of an image that the engine may fetch, or NULL after a refusal. */
static char *judge_fetch(struct review *review, const char *name)
{
    CH_AUTO char *normal = reference_normalise(name);
    if (!normal)
        malformed(review, "\"%s\" is not the name of an image", name);
    else if (!is_listed(review->session, name) && refuse_unlisted_image(review, name) < 0)
        return NULL;
    else if (review->session->network == CH_NETWORK_NONE)
        malformed(review, "%s cannot be pulled with --offline; pull it on the host first", name);
    else
        return CH_TAKE(normal);
    return NULL;
}

int judge_pull(struct review *review)
{
    if (*target_get(&review->target, "fromSrc"))
        return refuse(review, "an image cannot be imported, only pulled or built");
    target_set(&review->target, "fromSrc", NULL);
    CH_AUTO char *name = name_with_tag(&review->target, "fromImage");
    CH_AUTO char *normal = judge_fetch(review, name);
    if (!normal)
        return -1;
    set_name(&review->target, "fromImage", normal);
    return 0;
}

char *judge_base_image(struct review *review, const char *name)
{
    JSON_EACH (image, review->images) {
        if (!own_spelling(image, name) && !ch_equal(TEXT(image, "Id"), name))
            continue;
        if (!is_usable_image(review->session, image) && refuse_unlisted_image(review, name) < 0)
            return NULL;
        /* By name, the engine might fetch it again, and only listed names may be fetched. */
        if (review->session->network == CH_NETWORK_NONE || !is_listed(review->session, name))
            return ch_copy(TEXT(image, "Id"));
    }
    return judge_fetch(review, name);
}

/* Leaves the parameter as a JSON object of strings, with our label if one is named. Without one,
 * it is the build's arguments. */
static int rewrite_map(struct review *review, const char *key, const char *label)
{
    const char *text = target_get(&review->target, key);
    CH_AUTO_DOCUMENT json_document given = {0};
    ch_error err;
    if (*text && json_parse(text, strlen(text), &given, &err) < 0)
        return malformed(review, "the build's %s are not plain JSON: %s", key, err.message);
    CH_AUTO_JSON cJSON *map = cJSON_CreateObject();
    JSON_EACH (item, given.root)
        if (item->string && cJSON_IsString(item))
            cJSON_AddStringToObject(map, item->string, item->valuestring);
    if (label)
        set_run_label(review->session, map, label);
    else if (build_goes_out(review) && outbound_build_arguments(review, map) < 0)
        return -1;
    CH_AUTO char *written = write_json(map);
    target_set(&review->target, key, written);
    return 0;
}

/* Podman ignores Docker's modes, and builds in the host's network unless it is told otherwise in
 * its own terms. Version 4 cannot make a private network for such a build, so there it has none. */
static int set_podman_network(struct review *review, bool offline)
{
    static const char disabled[] = "1", enabled[] = "2";
    const struct fact *version = ask_engine(review, "GET", NULL, "/version");
    if (!version)
        return -1;
    offline |= strtol(TEXT(version->json, "Version"), NULL, 10) < 5;
    target_set(&review->target, "networkmode", offline ? disabled : enabled);
    target_set(&review->target, "nsoptions",
               "[{\"Name\":\"user\",\"Host\":true},{\"Name\":\"network\",\"Host\":false}]");
    return 0;
}

/* Puts the build in the gateway's network. Podman is given the path of the network namespace. Its
 * mode must then be the default, 0, since "disabled" makes it ignore the path. */
static int join_gateway(struct review *review)
{
    const cJSON *gateway = outbound_build_gateway(review);
    if (!gateway)
        return -1;
    CH_AUTO char *mode = ch_format("container:%s", TEXT(gateway, "Id"));
    target_set(&review->target, "networkmode", review->session->podman ? "0" : mode);
    if (!review->session->podman)
        return 0;
    double pid = cJSON_GetNumberValue(MEMBER(gateway, "State", "Pid"));
    if (!(pid > 1))
        return malformed(review, "the way out for builds has stopped; start the sandbox again");
    CH_AUTO char *options = ch_format(
        "[{\"Name\":\"user\",\"Host\":true},{\"Name\":\"network\",\"Path\":\"/proc/%.0f/ns/net\"}]",
        pid);
    target_set(&review->target, "nsoptions", options);
    return 0;
}

static int judge_build_network(struct review *review)
{
    struct target *target = &review->target;
    const char *mode = target_get(target, "networkmode");
    if (*mode && !has_word("default bridge none host", mode))
        return refuse(review, "a build cannot join the network %s", mode);
    if (ch_equal(mode, "host"))
        return need_waiver(review, GUARD_NAMESPACES, "the host's network");
    review->wants_no_network = ch_equal(mode, "none");
    if (build_goes_out(review))
        return join_gateway(review);
    bool offline = is_sealed(review->session) || review->wants_no_network;
    if (review->session->podman)
        return set_podman_network(review, offline);
    if (offline)
        target_set(target, "networkmode", "none");
    return 0;
}

int judge_build(struct review *review)
{
    struct target *target = &review->target;
    if (ch_equal(target_get(target, "version"), "2"))
        return malformed(review, "BuildKit's builds cannot be inspected; set DOCKER_BUILDKIT=0");
    CH_EACH_STRING (key, CH_LIST("remote", "outputs", "cgroupparent", "securityopt")) {
        if (*target_get(target, key) && !has_word("null []", target_get(target, key)))
            return refuse(review, "the build option %s cannot be kept within the sandbox", key);
        target_set(target, key, NULL);
    }
    target_set(target, "version", NULL);
    target_set(target, "session", NULL);
    target_set(target, "rm", "1");
    target_set(target, "forcerm", "1");
    if (review->session->network == CH_NETWORK_NONE)
        target_set(target, "pull", NULL);
    if (judge_build_network(review) < 0 || rewrite_map(review, "buildargs", NULL) < 0 ||
        rewrite_map(review, "labels", LABEL_BUILT) < 0)
        return -1;
    for (size_t i = 0; i < target->keys.count; i++)
        if (ch_equal(target->keys.items[i], "t") && *target->values.items[i] &&
            judge_new_tag(review, &target->values.items[i]) < 0)
            return -1;
    /* List the images now. The Dockerfile arrives in the middle of the upload, when the review can
     * no longer stop to ask the engine. */
    const struct fact *fact = ask_engine(review, "GET", NULL, "/images/json");
    if (!fact)
        return -1;
    review->images = fact->json;
    return fact->status == 200 ? 0 : pass_engine_error(review, fact);
}
