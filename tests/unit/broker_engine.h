/* For the broker's unit tests and fuzzer: a sandbox, and an engine that answers from a table. */
#ifndef CH_TESTS_BROKER_ENGINE_H
#define CH_TESTS_BROKER_ENGINE_H

#include "policer/docker-broker/judge/endpoints.h"
#include "util/text.h"

#define OURS "\"Labels\":{\"" LABEL_OWNER "\":\"run\"}"
#define REDIS "{\"Id\":\"sha256:11\",\"RepoTags\":[\"redis:7\"]}"
#define PRIVATE "{\"Id\":\"sha256:22\",\"RepoTags\":[\"private:latest\"]}"
#define BUILT                                                                                      \
    "{\"Id\":\"sha256:33\",\"RepoTags\":[\"built:latest\"],\"Labels\":{\"" LABEL_BUILT             \
    "\":\"run\"}}"

static const struct {
    const char *target; /* its start */
    int status;
    const char *json;
} engine_answers[] = {
    {"/containers/mine/json", 200, "{\"Id\":\"c1\",\"Config\":{" OURS "}}"},
    {"/containers/c1/json", 200, "{\"Id\":\"c1\",\"Config\":{" OURS "}}"},
    {"/containers/theirs/json", 200, "{\"Id\":\"c2\"}"},
    {"/containers/create", 201, "{\"Id\":\"probe\"}"},
    {"/containers/probe/archive?path=%2Flink", 200, "{\"mode\":134217728,\"linkTarget\":\"/x\"}"},
    {"/exec/mine/json", 200, "{\"ID\":\"e1\",\"ContainerID\":\"c1\"}"},
    {"/exec/theirs/json", 200, "{\"ID\":\"e2\",\"ContainerID\":\"theirs\"}"},
    {"/networks/mine", 200, "{\"Id\":\"n1\"," OURS "}"},
    {"/networks/theirs", 200, "{\"Id\":\"n2\"}"},
    {"/networks/create", 201, "{\"Id\":\"sealed\"}"},
    {"/volumes/theirs", 200, "{\"Name\":\"theirs\"}"},
    {"/volumes/create", 201, "{" OURS "}"},
    {"/images/create", 200, "{\"status\":\"sha256:44\"}"},
    {"/images/json", 200, "[" REDIS "," PRIVATE "," BUILT "]"},
    {"/images/redis:7/json", 200, REDIS},
    {"/images/private/json", 200, PRIVATE},
    {"/images/docker.io/library/private:latest/json", 200, PRIVATE},
    {"/images/built/json", 200, BUILT},
    {"", 404, "{\"message\":\"not found\"}"},
};

static inline struct session sample_session(ch_network_mode network)
{
    static struct view_mount mounts[] = {
        {"/host/usr", "/usr", CH_ACCESS_READ_ONLY, false, -1},
        {"/host/docs", "/docs", CH_ACCESS_READ_ONLY, true, -1},
        {"/host/project", "/work", CH_ACCESS_READ_WRITE, true, -1},
        {"/host/empty", "/work/.env", CH_ACCESS_HIDDEN, true, -1},
        {"/host/project/.git", "/work/.git", CH_ACCESS_READ_WRITE, true, -1},
        {"/host/project/.git/hooks", "/work/.git/hooks", CH_ACCESS_READ_ONLY, true, -1},
    };
    struct session session = {"run", "/host/broker.sock", .network = network,
                              .rules.switches.inherit = true, .view = {mounts, CH_COUNT(mounts)}};
    ch_strvec_push(&session.rules.images, "redis:*");
    return session;
}

/* Tries a request until it needs no more answers. */
static inline int try_to_the_end(struct review *review, const char *target, const char *body,
                                 size_t length)
{
    for (;;) {
        review_free(review);
        if (review_open(review, target) == 0 && review_judge(review, body, length) == 0)
            return 0;
        if (review->status)
            return -1;
        struct fact *question = *review->facts;
        if (!question || question->status)
            abort(); /* it stopped with neither a refusal nor a question */
        size_t i = 0;
        while (!ch_skip_prefix(question->target, engine_answers[i].target))
            i++;
        question->status = engine_answers[i].status;
        question->json = cJSON_Parse(engine_answers[i].json);
    }
}

#endif
