/* The denied rules behind "github_read_only" and "github_origin_only" in network.json. */
#include "airlock.h"

#include "util/text.h"

#define ORIGIN "/{{GITHUB_OWNER}}/{{GITHUB_REPO}}*"
#define WRITING "POST PUT PATCH DELETE"

/* A site such as github.com has its API at api.SITE. GitHub Enterprise Server has it below /api. */
typedef struct github_denial {
    /* A prefix for the site's name, or a whole host if it is not empty and has no final dot. */
    const char *host;
    const char *methods, *paths, *except_paths;
    const char *graphql;
} github_denial;

static const github_denial read_only[] = {
    {"api.", WRITING, "/*", "/graphql /markdown /markdown/raw /copilot_internal/*"},
    {"api.", "", "/graphql*", "", "{}"},
    {"", WRITING, "/*",
     "/*/*/git-upload-pack /*/*/info/lfs/objects/batch /login/device/code "
     "/login/oauth/access_token /api/graphql"},
    {"", "", "/api/graphql*", "", "{}"},
    {"uploads.", WRITING, "/*", ""},
    {"copilot-api.", WRITING, "/mcp* /agents*", "/mcp/readonly"},
    {"*.githubcopilot.com", WRITING, "/mcp* /agents*", "/mcp/readonly"},
    {0},
};

#define ORIGIN_GRAPHQL "{\"mutations\": [\"*\"], \"repository\": \"" ORIGIN_REPOSITORY "\"}"

static const github_denial origin_only[] = {
    {"api.", "", "/*", "/ /user /rate_limit /meta /graphql /copilot_internal/* /repos" ORIGIN},
    {"api.", "", "/graphql*", "", ORIGIN_GRAPHQL},
    {"", "", "/*/*/info/* /*/*/git-upload-pack /*/*/git-receive-pack", ORIGIN},
    {"", "", "/api/v3/*",
     "/api/v3/ /api/v3/user /api/v3/meta /api/v3/copilot_internal/* /api/v3/repos" ORIGIN},
    {"", "", "/api/graphql*", "", ORIGIN_GRAPHQL},
    {"uploads.", "", "/*", "/repos" ORIGIN},
    {"copilot-api.", "", "/mcp*", ""},
    {"*.githubcopilot.com", "", "/mcp*", ""},
    {0},
};

static void add_words(cJSON *object, const char *key, const char *words)
{
    CH_AUTO_STRVEC ch_strvec list = {0};
    ch_strvec_split(&list, words, " ");
    if (list.count)
        json_set(object, key, json_from_list(ch_strvec_list(&list)));
}

static int add_denial(const github_denial *denial, const char *site, const char *setting,
                      rule_set *rules, ch_error *err)
{
    bool whole = *denial->host && !ch_has_suffix(denial->host, ".");
    if (whole && !ch_equal(site, "github.com"))
        return 0;
    CH_AUTO char *host = ch_format("%s%s", denial->host, whole ? "" : site);
    CH_AUTO_JSON cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "host", host);
    add_words(item, "methods", denial->methods);
    add_words(item, "paths", denial->paths);
    add_words(item, "except_paths", denial->except_paths);
    if (denial->graphql)
        json_set(item, "graphql", cJSON_Parse(denial->graphql));
    if (rules_add_json(rules, &(json_document){.text = ""}, item, true, err) < 0)
        return ch_fail_within(err, "%s", setting);
    rules->items[rules->count - 1].origin = ch_copy(setting);
    return 0;
}

static void add_site(ch_strvec *sites, const char *name)
{
    CH_AUTO char *site = name ? ch_copy_n(name, strcspn(name, ":")) : NULL;
    if (site && !ch_list_has_any_case(ch_strvec_list(sites), site))
        ch_strvec_push(sites, site);
}

/* github.com, a company's own, and any other where the agent's rules allow a push. */
static void find_sites(const rule_set *defaults, ch_strvec *sites)
{
    add_site(sites, "github.com");
    add_site(sites, ch_getenv("GH_HOST"));
    EACH_RULE (item, defaults)
        CH_EACH_STRING (path, ch_strvec_list(&item->paths))
            if (ch_has_suffix(path, "}}/git-receive-pack"))
                add_site(sites, item->host);
}

int github_denials(const network_file *file, const rule_set *defaults, rule_set *denials,
                   ch_error *err)
{
    const struct {
        bool on;
        const char *name;
        const github_denial *denials;
    } settings[] = {{file->github_read_only, "github_read_only", read_only},
                    {file->github_origin_only, "github_origin_only", origin_only}};
    CH_AUTO_STRVEC ch_strvec sites = {0};
    find_sites(defaults, &sites);
    for (size_t i = 0; i < CH_COUNT(settings); i++)
        for (const github_denial *at = settings[i].denials; settings[i].on && at->host; at++)
            CH_EACH_STRING (site, ch_strvec_list(&sites))
                if (add_denial(at, site, settings[i].name, denials, err) < 0)
                    return -1;
    return 0;
}
