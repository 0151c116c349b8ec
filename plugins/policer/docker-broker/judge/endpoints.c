#include "endpoints.h"

#include "util/text.h"

static int only_own(struct trial *trial)
{
    return filter_by(trial, LABEL_OWNER);
}

static int only_built(struct trial *trial)
{
    return filter_by(trial, LABEL_BUILT);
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

/* Whole other APIs, and other ways to what the table judges. */
static const char *const closed_paths[] = {"/libpod/**",     "/session",  "/grpc",
                                           "/containers/**", "/exec/**",  "/networks/**",
                                           "/volumes/**",    "/build/**", NULL};

static bool user_allows(const struct trial *trial)
{
    CH_EACH_STRING (rule, ch_strvec_list(&trial->court->rules.endpoints)) {
        const char *rest = *rule == '*' ? rule + 1 : ch_skip_prefix(rule, trial->method);
        if (rest && *rest == ' ' && path_matches(rest + 1, trial->target.path, NULL))
            return true;
    }
    return false;
}

/* Compose cannot follow its services without their events. */
static bool is_default(const struct trial *trial)
{
    if (trial->endpoint->flags & ENDPOINT_EVENTS)
        return strstr(target_get(&trial->target, "filters"), "com.docker.compose.project=");
    return trial->endpoint != &unjudged;
}

static int check_unjudged(struct trial *trial)
{
    const char *path = trial->target.path;
    CH_EACH_STRING (closed, closed_paths)
        if (path_matches(closed, path, NULL))
            return refuse(trial, "%s %s cannot be inspected", trial->method, path);
    if (is_sealed(trial->court))
        return malformed(trial,
                         "%s %s is not inspected, so it could get round Airlock or --offline; it "
                         "needs an open network, and a rule in \"allowed_endpoints\"",
                         trial->method, path);
    return 0;
}

int trial_open(struct trial *trial, const char *target)
{
    ch_error err;
    if (target_parse(target, &trial->target, &err) < 0)
        return malformed(trial, "%s", err.message);
    if (!has_word("GET HEAD POST PUT DELETE", trial->method))
        return refuse(trial, "the Engine API has no method %s", trial->method);
    trial->endpoint = &unjudged;
    for (size_t i = 0; i < CH_COUNT(endpoints) && trial->endpoint == &unjudged; i++)
        if (has_word(endpoints[i].methods, trial->method) &&
            path_matches(endpoints[i].path, trial->target.path, &trial->subject))
            trial->endpoint = &endpoints[i];
    if (trial->endpoint == &unjudged && check_unjudged(trial) < 0)
        return -1;
    if ((is_default(trial) && trial->court->rules.switches.inherit) || user_allows(trial))
        return 0;
    return object_to(trial,
                     "this endpoint needs {\"method\": \"%s\", \"path\": \"%s\"} in "
                     "\"allowed_endpoints\" in " RULES_NAME,
                     trial->method,
                     trial->endpoint->path ? trial->endpoint->path : trial->target.path);
}

static int read_body(struct trial *trial, const char *text, size_t length)
{
    CH_AUTO_DOCUMENT json_document document = {0};
    ch_error err;
    if (json_parse(length ? text : "{}", length ? length : 2, &document, &err) < 0)
        return malformed(trial, "the body is not plain JSON: %s", err.message);
    trial->body = CH_TAKE(document.root);
    return check_fields(trial, trial->body, trial->endpoint->body, "");
}

/* A name could come to mean something else before the engine acts on it; an ID cannot. */
static int identify_subject(struct trial *trial, const struct kind *kind)
{
    trial->details = need_own(trial, kind, trial->subject);
    if (!trial->details)
        return -1;
    free(trial->subject);
    trial->subject = ch_copy(TEXT(trial->details, kind->identifier));
    return 0;
}

int trial_judge(struct trial *trial, const char *body, size_t length)
{
    const struct endpoint *endpoint = trial->endpoint;
    if (endpoint == &unjudged)
        return 0;
    target_keep(&trial->target, endpoint->query);
    if ((endpoint->body && read_body(trial, body, length) < 0) ||
        (endpoint->subject && identify_subject(trial, endpoint->subject) < 0) ||
        (endpoint->judge && endpoint->judge(trial) < 0))
        return -1;
    if (trial->subject) {
        const char *star = strchr(endpoint->path, '*');
        free(trial->target.path);
        trial->target.path = ch_format("%.*s%s%s", (int)(star - endpoint->path), endpoint->path,
                                       trial->subject, star + strspn(star, "*"));
    }
    return 0;
}
