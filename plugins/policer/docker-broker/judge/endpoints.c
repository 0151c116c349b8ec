#include "endpoints.h"

#include "util/text.h"

static int only_own(struct review *review)
{
    return filter_by(review, LABEL_OWNER);
}

static int only_built(struct review *review)
{
    return filter_by(review, LABEL_BUILT);
}

#define CONTAINER(action) "/containers/*" action, &container_kind

static const struct endpoint endpoints[] = {
    {"GET HEAD", "/_ping"},
    {"GET", "/version"},
    {"GET", "/info"},
    {"GET", "/events", NULL, "since until filters", only_own, ENDPOINT_EVENTS},

    {"GET", "/containers/json", NULL, "all limit size filters", only_own,
     .answer = ANSWER_CONTAINERS},
    {"POST", "/containers/create", NULL, "name platform", judge_container_create, ENDPOINT_CREATES,
     container_fields},
    {"POST", "/containers/prune", NULL, "filters", only_own},
    {"GET", CONTAINER("/json"), "size", .answer = ANSWER_CONTAINER},
    {"GET", CONTAINER("/top")},
    {"GET", CONTAINER("/logs"), "follow stdout stderr since until timestamps tail details"},
    {"GET", CONTAINER("/changes")},
    {"GET", CONTAINER("/export")},
    {"GET", CONTAINER("/stats"), "stream one-shot"},
    {"POST", CONTAINER("/resize"), "h w"},
    {"POST", CONTAINER("/start"), "detachKeys", judge_container_start, ENDPOINT_STARTS},
    {"POST", CONTAINER("/restart"), "signal t", judge_container_start, ENDPOINT_STARTS},
    {"POST", CONTAINER("/stop"), "signal t", NULL, ENDPOINT_REMOVES | ENDPOINT_STOPS},
    {"POST", CONTAINER("/kill"), "signal", NULL, ENDPOINT_STOPS},
    {"POST", CONTAINER("/wait"), "condition", NULL, ENDPOINT_STOPS},
    {"POST", CONTAINER("/pause")},
    {"POST", CONTAINER("/unpause")},
    {"POST", CONTAINER("/rename"), "name", judge_container_name},
    {"POST", CONTAINER("/update"), NULL, judge_container_update, 0, update_fields},
    {"POST", CONTAINER("/attach"), "detachKeys logs stream stdin stdout stderr", NULL,
     ENDPOINT_HIJACKS},
    {"GET HEAD", CONTAINER("/archive"), "path", judge_archive},
    {"PUT", CONTAINER("/archive"), "path noOverwriteDirNonDir copyUIDGID", judge_archive,
     ENDPOINT_UPLOADS},
    {"POST", CONTAINER("/exec"), NULL, judge_exec_create, 0, exec_fields},
    {"DELETE", CONTAINER(""), "v force", judge_container_remove, ENDPOINT_REMOVES | ENDPOINT_STOPS},

    {"POST", "/exec/*/start", NULL, NULL, judge_exec, ENDPOINT_HIJACKS, exec_start_fields},
    {"POST", "/exec/*/resize", NULL, "h w", judge_exec},
    {"GET", "/exec/*/json", NULL, NULL, judge_exec},

    {"GET", "/images/json", NULL, "all filters digests shared-size manifests",
     .answer = ANSWER_IMAGES},
    {"POST", "/images/create", NULL, "fromImage tag platform fromSrc", judge_pull},
    {"POST", "/images/prune", NULL, "filters", only_built},
    {"GET", "/images/get", NULL, "names[] platform[]", judge_image_save},
    {"GET", "/images/**/json", NULL, "manifests platform", judge_image_read},
    {"GET", "/images/**/history", NULL, "platform", judge_image_read},
    {"GET", "/images/**/get", NULL, "platform[]", judge_image_read},
    {"POST", "/images/**/tag", NULL, "repo tag", judge_image_tag},
    {"DELETE", "/images/**", NULL, "force noprune", judge_image_remove},
    {"POST", "/build", NULL,
     "dockerfile t[] q nocache pull memory memswap cpushares cpusetcpus cpuperiod cpuquota "
     "buildargs shmsize labels networkmode platform target extrahosts[] remote version session "
     "outputs cgroupparent securityopt",
     judge_build, ENDPOINT_UPLOADS | ENDPOINT_BUILDS | ENDPOINT_CREATES},
    /* Only BuildKit has a cache to prune, and a sandbox cannot use BuildKit. */
    {"POST", "/build/prune", .flags = ENDPOINT_NOTHING},

    {"GET", "/networks", NULL, "filters", .answer = ANSWER_NETWORKS},
    {"POST", "/networks/create", NULL, NULL, judge_network_create, ENDPOINT_CREATES,
     network_fields},
    {"POST", "/networks/prune", NULL, "filters", only_own},
    {"GET", "/networks/*", &network_kind, .answer = ANSWER_NETWORK},
    {"DELETE", "/networks/*", &network_kind},
    {"POST", "/networks/*/connect", &network_kind, NULL, judge_network_connect, 0, connect_fields},
    {"POST", "/networks/*/disconnect", &network_kind, NULL, judge_network_connect, 0,
     disconnect_fields},

    {"GET", "/volumes", NULL, "filters", .answer = ANSWER_VOLUMES},
    {"POST", "/volumes/create", NULL, NULL, judge_volume_create, ENDPOINT_CREATES, volume_fields},
    {"POST", "/volumes/prune", NULL, "filters", only_own},
    {"GET", "/volumes/*", &volume_kind},
    {"DELETE", "/volumes/*", &volume_kind, "force", judge_volume_remove},
};

static const struct endpoint unjudged = {.flags = ENDPOINT_UNJUDGED | ENDPOINT_UPLOADS};

/* Paths that no rule can allow: other APIs, and unchecked ways to do what the table above
 * checks. */
static const char *const closed_paths[] = {"/libpod/**",     "/session",  "/grpc",
                                           "/containers/**", "/exec/**",  "/networks/**",
                                           "/volumes/**",    "/build/**", NULL};

static bool user_allows(const struct review *review)
{
    CH_EACH_STRING (rule, ch_strvec_list(&review->session->rules.endpoints)) {
        const char *rest = *rule == '*' ? rule + 1 : ch_skip_prefix(rule, review->method);
        if (rest && *rest == ' ' && path_matches(rest + 1, review->target.path, NULL))
            return true;
    }
    return false;
}

/* Compose cannot follow its services without their events. */
static bool is_default(const struct review *review)
{
    if (review->endpoint->flags & ENDPOINT_EVENTS)
        return strstr(target_get(&review->target, "filters"), "com.docker.compose.project=");
    return review->endpoint != &unjudged;
}

static int check_unjudged(struct review *review)
{
    const char *path = review->target.path;
    CH_EACH_STRING (closed, closed_paths)
        if (path_matches(closed, path, NULL))
            return refuse(review, "%s %s cannot be inspected", review->method, path);
    if (is_sealed(review->session))
        return malformed(review,
                         "%s %s is not inspected, so it could get round Airlock or --offline; it "
                         "needs an open network, and a rule in \"allowed_endpoints\"",
                         review->method, path);
    return 0;
}

int review_open(struct review *review, const char *target)
{
    ch_error err;
    if (target_parse(target, &review->target, &err) < 0)
        return malformed(review, "%s", err.message);
    if (!has_word("GET HEAD POST PUT DELETE", review->method))
        return refuse(review, "the Engine API has no method %s", review->method);
    review->endpoint = &unjudged;
    for (size_t i = 0; i < CH_COUNT(endpoints) && review->endpoint == &unjudged; i++)
        if (has_word(endpoints[i].methods, review->method) &&
            path_matches(endpoints[i].path, review->target.path, &review->subject))
            review->endpoint = &endpoints[i];
    if (review->endpoint == &unjudged && check_unjudged(review) < 0)
        return -1;
    if ((is_default(review) && review->session->rules.switches.inherit) || user_allows(review))
        return 0;
    return refuse_if_enforcing(
        review,
        "this endpoint needs {\"method\": \"%s\", \"path\": \"%s\"} in "
        "\"allowed_endpoints\" in " RULES_NAME,
        review->method, review->endpoint->path ? review->endpoint->path : review->target.path);
}

static int read_body(struct review *review, const char *text, size_t length)
{
    CH_AUTO_DOCUMENT json_document document = {0};
    ch_error err;
    if (json_parse(length ? text : "{}", length ? length : 2, &document, &err) < 0)
        return malformed(review, "the body is not plain JSON: %s", err.message);
    review->body = CH_TAKE(document.root);
    return check_fields(review, review->body, review->endpoint->body, "");
}

/* A name could come to mean something else before the engine acts on it; an ID cannot. */
static int identify_subject(struct review *review, const struct kind *kind)
{
    review->details = need_own(review, kind, review->subject);
    if (!review->details)
        return -1;
    free(review->subject);
    review->subject = ch_copy(TEXT(review->details, kind->identifier));
    return 0;
}

int review_judge(struct review *review, const char *body, size_t length)
{
    const struct endpoint *endpoint = review->endpoint;
    if (endpoint == &unjudged)
        return 0;
    target_keep(&review->target, endpoint->query);
    if ((endpoint->body && read_body(review, body, length) < 0) ||
        (endpoint->subject && identify_subject(review, endpoint->subject) < 0) ||
        (endpoint->judge && endpoint->judge(review) < 0))
        return -1;
    if (review->subject) {
        const char *star = strchr(endpoint->path, '*');
        free(review->target.path);
        review->target.path = ch_format("%.*s%s%s", (int)(star - endpoint->path), endpoint->path,
                                        review->subject, star + strspn(star, "*"));
    }
    return 0;
}
