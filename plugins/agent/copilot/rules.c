/* Copilot's default network rules, and the hosts to which its token may be sent. */
#include "agent/copilot/copilot.h"

#include "util/entries.h"
#include "util/text.h"

/* The policer replaces these placeholders with the owner and name of the project's repository. */
#define REPOSITORY "/{{GITHUB_OWNER}}/{{GITHUB_REPO}}"

enum server {
    WEB,
    API,
    MODELS
};

/* When a rule applies. All but DENIED allow the request. */
enum use {
    ALWAYS,
    SHARED,     /* only if copilot.share_token is on */
    SIGNING_IN, /* only in a run that may sign in from inside */
    DENIED,
};

static const struct {
    enum use use;
    enum server server;
    const char *methods, *paths; /* separated by spaces; no methods means any method */
} rules[] = {
    {ALWAYS, MODELS, "GET POST",
     "/models /models/* /auto /chat/completions /v1/messages /v1/messages/* /responses "
     "/embeddings"},
    {ALWAYS, API, "GET", "/copilot_internal/*"},
    {SHARED, MODELS, "", "/mcp/readonly"},
    {SHARED, MODELS, "GET", "/agents/*"},
    {SHARED, API, "GET", "/ /user"},
    {SHARED, API, "POST", "/graphql"},
    {SHARED, API, "GET HEAD", "/repos" REPOSITORY " /repos" REPOSITORY "/*"},
    {SHARED, WEB, "GET", REPOSITORY "/info/refs " REPOSITORY ".git/info/refs"},
    {SHARED, WEB, "POST",
     REPOSITORY "/git-upload-pack " REPOSITORY ".git/git-upload-pack " REPOSITORY
                "/git-receive-pack " REPOSITORY ".git/git-receive-pack"},
    {SIGNING_IN, WEB, "POST", "/login/device/code /login/oauth/access_token"},
    /* The response to these requests would put a real token inside the sandbox. */
    {DENIED, API, "", "/copilot_internal/token* /copilot_internal/*/token*"},
    {DENIED, API, "DELETE PATCH", "/repos/*/*/ /repositories/*/"},
    {DENIED, API, "",
     "/user/keys* /user/gpg_keys* /user/ssh_signing_keys* /user/codespaces/secrets* "
     "/orgs/*/hooks* /orgs/*/*/secrets*"},
};

/* The API paths of the project's repository that allow any method. They cover its code, issues,
 * releases and workflow runs, and none of its settings. */
static const char *const writable_parts[] = {
    "issues*",
    "pulls*",
    "labels*",
    "milestones*",
    "comments/*",
    "commits/*",
    "contents/*",
    "git/*",
    "merges",
    "merge-upstream",
    "releases*",
    "statuses/*",
    "actions/jobs/*",
    "actions/runs/*/rerun*",
    "actions/runs/*/cancel",
    "actions/workflows/*/dispatches",
    NULL,
};

/* API paths that are denied for every repository, because they could grant access that outlasts
 * this run, or transfer the repository. */
static const char *const denied_parts[] = {
    "keys*",
    "hooks*",
    "collaborators*",
    "invitations*",
    "transfer*",
    "actions/secrets*",
    "codespaces/secrets*",
    "dependabot/secrets*",
    "environments/*/secrets*",
    "actions/runners*",
    NULL,
};

/* Telemetry, the release check and the upload of a session to GitHub. Copilot works without them,
 * so blocking them is not reported. */
static const char *const expected_blocks[] = {
    "telemetry.individual.githubcopilot.com /*",
    "telemetry.business.githubcopilot.com /*",
    "telemetry.enterprise.githubcopilot.com /*",
    "POST *.githubcopilot.com /agents/sessions",
    "GET api.github.com /repos/github/copilot-cli/releases*",
    NULL};

static const char *const public_model_hosts[] = {
    "api.githubcopilot.com", "api.individual.githubcopilot.com", "api.business.githubcopilot.com",
    "api.enterprise.githubcopilot.com", NULL};

static void add_hosts(const github *site, enum server server, ch_strvec *hosts)
{
    if (server == MODELS && !site->models)
        ch_strvec_extend(hosts, public_model_hosts);
    else
        ch_strvec_push(hosts, server == MODELS ? site->models
                              : server == API  ? site->api
                                               : site->web);
}

static int add_rule(const ch_host *host, ch_plan *plan, const github *site, enum server server,
                    const char *methods, const char *paths, enum use use, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec hosts = {0};
    CH_AUTO_STRVEC ch_strvec method_list = {0};
    CH_AUTO_STRVEC ch_strvec below = {0};
    CH_AUTO_STRVEC ch_strvec path_list = {0};
    add_hosts(site, server, &hosts);
    ch_strvec_split(&method_list, methods, " ");
    ch_strvec_split(&below, paths, " ");
    CH_EACH_STRING (path, ch_strvec_list(&below))
        ch_strvec_pushf(&path_list, "%s%s", server == API ? site->api_path : "", path);
    CH_EACH_STRING (name, ch_strvec_list(&hosts))
        if (CH_ADD(host, plan, err, ch_rule, .host = name, .paths = ch_strvec_list(&path_list),
                   .methods = ch_strvec_list(&method_list), .deny = use == DENIED,
                   .entry.role = use == ALWAYS ? CH_ROLE_ESSENTIAL : NULL) < 0)
            return -1;
    return 0;
}

int rules_add(const ch_host *host, ch_plan *plan, const github *site, bool signing_in,
              ch_error *err)
{
    const bool applies[] = {[ALWAYS] = true,
                            [SHARED] = ch_setting_on(host, "copilot.share_token"),
                            [SIGNING_IN] = signing_in,
                            [DENIED] = true};
    for (size_t i = 0; i < CH_COUNT(rules); i++)
        if (applies[rules[i].use] && add_rule(host, plan, site, rules[i].server, rules[i].methods,
                                              rules[i].paths, rules[i].use, err) < 0)
            return -1;
    CH_EACH_STRING (line, expected_blocks)
        if (agent_add_rule(host, plan, line, AGENT_EXPECT, err) < 0)
            return -1;
    CH_AUTO_STRBUF ch_strbuf writable = {0};
    CH_EACH_STRING (part, writable_parts)
        ch_strbuf_printf(&writable, "/repos" REPOSITORY "/%s ", part);
    if (applies[SHARED] && add_rule(host, plan, site, API, "", writable.data, SHARED, err) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf paths = {0};
    CH_EACH_STRING (part, denied_parts)
        ch_strbuf_printf(&paths, "/repos/*/*/%s /repositories/*/%s ", part, part);
    return add_rule(host, plan, site, API, "", ch_strbuf_text(&paths), DENIED, err);
}

static void add_token_hosts(const github *site, bool shared, ch_strvec *hosts)
{
    CH_AUTO_STRVEC ch_strvec models = {0};
    add_hosts(site, MODELS, &models);
    if (shared) {
        ch_strvec_extend(hosts, ch_strvec_list(&models));
        ch_strvec_push(hosts, site->api);
        return;
    }
    /* The model API's hosts also serve GitHub's MCP tools, so limit the token to the paths of the
     * ALWAYS rules. */
    for (size_t i = 0; i < CH_COUNT(rules); i++) {
        CH_AUTO_STRVEC ch_strvec paths = {0};
        ch_strvec_split(&paths, rules[i].use == ALWAYS ? rules[i].paths : "", " ");
        CH_EACH_STRING (path, ch_strvec_list(&paths)) {
            if (rules[i].server == API)
                ch_strvec_pushf(hosts, "%s%s%s", site->api, site->api_path, path);
            for (size_t j = 0; rules[i].server == MODELS && j < models.count; j++)
                ch_strvec_pushf(hosts, "%s%s", models.items[j], path);
        }
    }
}

int rules_add_secrets(const ch_host *host, ch_plan *plan, const github *site, const char *token,
                      ch_error *err)
{
    bool shared = ch_setting_on(host, "copilot.share_token");
    CH_AUTO_STRVEC ch_strvec hosts = {0};
    add_token_hosts(site, shared, &hosts);
    CH_EACH_STRING (name,
                    shared ? CH_LIST("GH_TOKEN", "GITHUB_TOKEN") : CH_LIST("COPILOT_GITHUB_TOKEN"))
        if (CH_ADD(host, plan, err, ch_secret, .entry.role = COPILOT_TOKEN_ROLE,
                   .entry.flags = token ? 0 : CH_ENTRY_PENDING, .name = name,
                   .value = token ? token : "", .hosts = ch_strvec_list(&hosts),
                   .header = "Authorization", .git_hosts = shared ? CH_LIST(site->web) : NULL) < 0)
            return -1;
    return 0;
}
