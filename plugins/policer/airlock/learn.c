/* --learn-airlock-rules: proposes rules for what the log shows and the rules do not allow. It saves
 * nothing, since the sandbox can write to the log. */
#include "airlock.h"

#include "common/json/log.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    HOST_LIMIT = 200,
    PATHS_PER_HOST = 8, /* with more, a rule lists only first segments, or allows every path */
    PATH_LIMIT = 200,
};

static void add_once(cJSON *array, const char *text)
{
    JSON_EACH (item, array)
        if (ch_equal(item->valuestring, text))
            return;
    cJSON_AddItemToArray(array, cJSON_CreateString(text));
}

static void learn_request(cJSON *proposals, const char *method, const url *target)
{
    CH_AUTO char *place = rule_argument(target);
    CH_AUTO_JSON cJSON *single = rule_proposal(target);
    if (!cJSON_HasObjectItem(proposals, place) && cJSON_GetArraySize(proposals) < HOST_LIMIT)
        json_set(proposals, place, cJSON_Duplicate(single, true));
    cJSON *proposal = cJSON_GetObjectItem(proposals, place);
    if (!proposal)
        return;
    cJSON *paths = json_array_at(proposal, "allowed_paths");
    add_once(paths, cJSON_GetArraySize(paths) < PATH_LIMIT
                        ? json_first(json_array_at(single, "allowed_paths"))->valuestring
                        : "/*");
    add_once(json_array_at(proposal, "methods"), method);
}

static void learn_tunnel(const rule_set *rules, const url *target, cJSON *proposals)
{
    CH_AUTO char *place = ch_format("tcp://%s:%u", target->host, target->port);
    if (!rules_judge_tunnel(rules, target).allowed && cJSON_GetArraySize(proposals) < HOST_LIMIT)
        json_set(proposals, place, tunnel_rule(target));
}

static bool is_visible(const char *text)
{
    while (*text > ' ' && *text < 0x7f)
        text++;
    return !*text;
}

/* A line that is not a valid log entry is skipped. */
static void learn_line(const rule_set *rules, const char *line, cJSON *proposals)
{
    ch_error ignored;
    CH_AUTO_DOCUMENT json_document entry = {0};
    if (json_parse(line, strlen(line), &entry, &ignored) < 0)
        return;
    const char *host = json_string(entry.root, "host"), *path = json_string(entry.root, "path");
    const char *method = json_string(entry.root, "method");
    const cJSON *port = cJSON_GetObjectItem(entry.root, "port");
    AUTO_URL url target = {.secure = !ch_equal(json_string(entry.root, "scheme"), "http"),
                           .host = host ? host_normalise(host) : NULL,
                           .port = port ? (uint16_t)port->valueint : 443};
    if (target.host && target.port && ch_equal(json_string(entry.root, "scheme"), "tcp")) {
        learn_tunnel(rules, &target, proposals);
        return;
    }
    if (!target.host || !target.port || !path || *path != '/' || !is_visible(path) || !method ||
        !*method || strlen(method) > 16 || method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] ||
        url_parse_resource(path, &target))
        return;
    verdict result = rules_judge(rules, method, &target);
    if (!result.rule)
        learn_request(proposals, method, &target);
}

static void generalise(cJSON *proposal)
{
    cJSON *paths = json_array_at(proposal, "allowed_paths"), *fewer = cJSON_CreateArray();
    bool few = cJSON_GetArraySize(paths) <= PATHS_PER_HOST, all = false;
    JSON_EACH (item, paths) {
        const char *path = item->valuestring, *slash = few ? NULL : strchr(path + 1, '/');
        CH_AUTO char *prefix = slash ? ch_format("%.*s/*", (int)(slash - path), path) : NULL;
        add_once(fewer, prefix ? prefix : path);
        all |= ch_equal(path, "/*");
    }
    all |= cJSON_GetArraySize(fewer) > PATHS_PER_HOST;
    json_set(proposal, "allowed_paths", fewer);
    if (all)
        json_set(proposal, "allowed_paths", json_from_list(CH_LIST("/*")));
}

int command_learn(const ch_host *host, CH_UNUSED const ch_option *option,
                  CH_UNUSED const char *argument, ch_error *err)
{
    const airlock *state = host->state;
    CH_AUTO char *path = ch_format("%s/logs/" TRAFFIC_LOG, ch_path_name(host->paths->local));
    CH_AUTO_STRBUF ch_strbuf log = {0};
    int found = ch_read_below(host->paths->current, path, (size_t)2 * JSON_LOG_LIMIT, &log, err);
    if (found == 0)
        return ch_fail(err, "there is no %s yet; first do the work with --airlock=monitor", path);
    if (found < 0 || simulate_run(host, err) < 0)
        return -1;

    CH_AUTO_STRVEC ch_strvec lines = {0};
    CH_AUTO_JSON cJSON *proposals = cJSON_CreateObject(), *result = cJSON_CreateObject();
    cJSON *rules = json_array_at(result, "allowed_rules");
    ch_strvec_split(&lines, ch_strbuf_text(&log), "\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        learn_line(&state->rules, line, proposals);
    JSON_EACH (proposal, proposals) {
        if (!json_boolean(proposal, "tunnel", false))
            generalise(proposal);
        cJSON_AddItemToArray(rules, cJSON_Duplicate(proposal, true));
    }
    CH_AUTO char *text = json_pretty(result);
    (void)fputs(text, stdout);
    host->say(host, CH_LEVEL_INFO, "%s",
              json_first(rules) ? "Nothing was saved. Check these rules, and add those that you "
                                  "want with --edit-airlock-rules."
                                : "The log shows nothing that the rules lack.");
    return 0;
}
