/*
 * The Docker broker's inspector. An input is a digit that chooses the engine and the network, then
 * "METHOD TARGET\n" and the body. A build's body is tried as a context and as a Dockerfile.
 */
#include "../unit/broker_engine.h"
#include "policer/docker-broker/judge/context.h"
#include "policer/docker-broker/judge/dockerfile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Reads what would be sent with keys in any letter case, as an engine does. */
static void check_container(const struct review *review)
{
    CH_AUTO char *text = write_json(review->body);
    CH_AUTO_JSON cJSON *sent = cJSON_Parse(text);
    const cJSON *host = cJSON_GetObjectItem(sent, "HostConfig");
    require(is_own(review->session, sent));
    require(has_word("redis:7 built:latest sha256:11 sha256:33", json_string(sent, "Image")));
    CH_EACH_STRING (key, CH_LIST("Privileged", "Binds", "Devices", "VolumesFrom", "PortBindings"))
        require(!cJSON_GetObjectItem(host, key) && !cJSON_GetObjectItem(sent, key));
    require(!is_sealed(review->session) ||
            has_word("none sealed n1 container:c1", json_string(host, "NetworkMode")));
    JSON_EACH (mount, cJSON_GetObjectItem(host, "Mounts")) {
        const char *source = json_string(mount, "Source");
        require(!ch_equal(source, "theirs"));
        if (ch_equal(json_string(mount, "Type"), "bind") &&
            !has_word("/host/project /host/project/.git", source))
            require(json_boolean(mount, "ReadOnly", false) &&
                    has_word("/host/docs /host/empty /host/broker.sock /host/project/.git/hooks",
                             source));
    }
}

static void check_build(struct review *review, const char *body, size_t length)
{
    CH_AUTO_STRBUF ch_strbuf out = {0};
    if (judge_dockerfile(review, body, &out) == 0)
        require(!strstr(out.data, "\nFROM sha256:22") && !strstr(out.data, "\nONBUILD"));
    struct context *context = context_new(review);
    int result = 0;
    for (size_t piece = 1; length && result == 0; piece *= 3) {
        size_t taken = piece < length ? piece : length;
        ch_strbuf_truncate(&out, 0);
        result = context_feed(context, body, taken, &out);
        body += taken;
        length -= taken;
    }
    if (result == 0)
        (void)context_feed(context, "", 0, &out);
    context_free(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *input = ch_alloc(size + 2);
    memcpy(input, data, size);
    char *target = strchr(input + 1, ' ');
    char *body = target ? strchr(target, '\n') : NULL;
    if (!body)
        return 0;
    *target++ = *body++ = '\0';
    size_t length = size - (size_t)(body - input);

    struct session session = sample_session(data[0] & 1 ? CH_NETWORK_FILTERED : CH_NETWORK_OPEN);
    session.podman = data[0] & 2;
    CH_CLEANUP(facts_free) struct fact *facts = NULL;
    CH_CLEANUP(review_free) struct review review = {&session, input + 1, &facts};
    if (try_to_the_end(&review, target, body, length) == 0) {
        CH_AUTO char *sent = target_write(&review.target);
        require(!strpbrk(sent, " \r\n#") && !strstr(review.target.path, "/../"));
        if (review.endpoint->body == container_fields)
            check_container(&review);
        if (review.endpoint->flags & ENDPOINT_BUILDS)
            check_build(&review, body, length);
    }
    rules_free(&session.rules);
    return 0;
}
