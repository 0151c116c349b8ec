/* The agent plugin for GitHub Copilot CLI. It loads the profile and supplies the credentials. */
#include "agent/copilot/copilot.h"

#include "util/entries.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>

#define REFRESH_OPTION "--refresh-copilot"

struct state {
    agent_context context;
    github site;
    token_search search;
};

static int declare(const ch_host *host, ch_error *err)
{
    struct state *state = host->state;
    state->context.refresh_option = REFRESH_OPTION;
    state->context.fragments = LANGUAGES_FOLDER;
    CH_AUTO char *path = ch_path_join(host->paths->data, COPILOT_NAME ".ini");
    return agent_declare(host, COPILOT_NAME, path, err);
}

static bool has_provider(void)
{
    return ch_getenv(COPILOT_PROVIDER_URL) != NULL;
}

static bool has_argument(const ch_host *host, const char *const *words)
{
    CH_EACH_STRING (word, words)
        if (ch_list_has(host->request->arguments, word))
            return true;
    return false;
}

/* Whether the user only asks for Copilot's help, version or completions, or is signing in. */
static bool needs_no_account(const ch_host *host)
{
    const char *subcommand = agent_subcommand(host);
    return host->request->agent_help ||
           has_argument(host, CH_LIST("--version", "-v", "--help", "-h")) ||
           (subcommand &&
            ch_list_has(CH_LIST("login", "help", "version", "completion"), subcommand));
}

static int add_provider(const ch_host *host, ch_plan *plan, ch_error *err)
{
    static const char key[] = "COPILOT_PROVIDER_API_KEY",
                      bearer[] = "COPILOT_PROVIDER_BEARER_TOKEN";
    ch_url_parts endpoint;
    if (agent_endpoint_of(host, &endpoint, err) < 0 ||
        agent_add_endpoint_secret(host, plan, &endpoint, key, ch_getenv(key), provider_key_header(),
                                  err) < 0 ||
        agent_add_endpoint_secret(host, plan, &endpoint, bearer, ch_getenv(bearer), "Authorization",
                                  err) < 0)
        return -1;
    CH_EACH_STRING (name, CH_LIST("COPILOT_PROVIDER_HEADERS", "COPILOT_PROVIDER_API_KEY_COMMAND"))
        if (ch_getenv(name) && CH_ADD(host, plan, err, ch_variable, .name = name,
                                      .value = getenv(name), .sensitive = true) < 0)
            return -1;
    return 0;
}

/* Whether this run needs a GitHub token. With the user's own model provider, a token is passed in
 * only if a variable holds one; gh is not asked for it. */
static bool wants_token(const ch_host *host, const ch_plan *plan)
{
    const struct state *state = host->state;
    if (needs_no_account(host) || (has_provider() && !state->search.token))
        return false;
    return ch_network_of(host, plan) != CH_NETWORK_NONE;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    if (github_choose(host, &state->site, err) < 0 || agent_contribute(host, plan, err) < 0 ||
        (has_provider() && add_provider(host, plan, err) < 0))
        return -1;
    token_from_environment(&state->search);
    if (has_provider() && !state->search.token)
        return 0;
    bool signing_in = host->request->exec || ch_equal(agent_subcommand(host), "login");
    if (rules_add(host, plan, &state->site, signing_in, err) < 0)
        return -1;
    return wants_token(host, plan) ? rules_add_secrets(host, plan, &state->site, NULL, err) : 0;
}

/* Whether Copilot's built-in sandbox (/sandbox) is switched on, by a flag or in its settings. */
static bool own_sandbox_is_on(const ch_host *host, const ch_plan *plan)
{
    if (has_argument(host, CH_LIST("--sandbox", "--no-sandbox")))
        return !has_argument(host, CH_LIST("--no-sandbox"));
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (agent_read_state(host, plan, ".copilot/settings.json", &text, &(ch_error){0}) <= 0)
        return false;
    cJSON_Minify(text.data); /* it may have comments */
    cJSON *settings = cJSON_Parse(text.data);
    bool on =
        cJSON_IsTrue(cJSON_GetObjectItem(cJSON_GetObjectItem(settings, "sandbox"), "enabled"));
    cJSON_Delete(settings);
    return on;
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (own_sandbox_is_on(host, plan))
        host->say(host, CH_LEVEL_WARNING,
                  "Copilot's own /sandbox is on. It needs user namespaces and /dev/net/tun, which "
                  "this sandbox withholds, so its shell commands will fail. Pass --no-sandbox, or "
                  "type /sandbox disable; this sandbox still confines it.");
    /* Without COPILOT_OFFLINE, Copilot would spend seconds trying to reach GitHub. */
    if (has_provider() && ch_network_of(host, plan) == CH_NETWORK_NONE &&
        ch_add_variable(host, plan, "COPILOT_OFFLINE", "true", err) < 0)
        return -1;
    return agent_adjust(host, plan, err);
}

static int prefetch(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    if (!host->find(plan, ch_secret_kind, COPILOT_TOKEN_ROLE))
        return 0;
    return token_start(&state->site, &state->search, err);
}

/* Puts the token into the plan's pending secrets, or removes them if `token` is NULL. */
static int fill_pending_secrets(const ch_host *host, ch_plan *plan, const char *token,
                                ch_error *err)
{
    CH_EACH (ch_secret, secret, host, plan) {
        if (!ch_equal(secret->entry.role, COPILOT_TOKEN_ROLE) ||
            !(secret->entry.flags & CH_ENTRY_PENDING))
            continue;
        ch_secret filled = *secret;
        filled.entry.flags &= ~(uint32_t)CH_ENTRY_PENDING;
        filled.value = token;
        if (!token)
            host->remove(plan, &secret->entry);
        else if (host->replace(host, plan, &secret->entry, &filled.entry, err) < 0)
            return -1;
    }
    return 0;
}

static int sign_in(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    if (!host->find(plan, ch_secret_kind, COPILOT_TOKEN_ROLE))
        return 0;
    if (token_finish(host, &state->site, &state->search, err) < 0) {
        bool optional =
            host->request->exec || agent_subcommand(host) || agent_is_signed_in(host, plan);
        return optional && !state->search.token ? fill_pending_secrets(host, plan, NULL, err) : -1;
    }
    if (state->search.classic &&
        CH_ADD(host, plan, err, ch_note,
               .text = host->keep(
                   host, "%s is a classic token, which Copilot refuses; using the token from %s",
                   state->search.classic, state->search.source)) < 0)
        return -1;
    if (scopes_check(host, &state->site, &state->search, !has_provider(), err) < 0)
        return -1;
    return fill_pending_secrets(host, plan, state->search.token, err);
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const struct state *state = host->state;
    if (sign_in(host, plan, err) < 0 || agent_prepare(host, plan, err) < 0)
        return -1;
    languages_merge(host, plan, &state->context.facts.fragments);
    return 0;
}

static void release(const ch_host *host)
{
    struct state *state = host->state;
    ch_job_cancel(&state->search.gh);
    agent_release(host);
}

static void doctor(const ch_host *host)
{
    CH_AUTO char *npm = ch_find_program("npm");
    if (!npm)
        host->finding(host, CH_LEVEL_WARNING,
                      "npm is not installed, so agents are fetched with the default image's",
                      "install npm, if you have neither Docker nor Podman");
    agent_doctor(host);
    github site;
    token_search found = {0};
    ch_error err;
    if (has_provider())
        host->finding(host, CH_LEVEL_INFO,
                      "Copilot uses " COPILOT_PROVIDER_URL ", and needs no GitHub account", NULL);
    else if (token_find(host, &site, &found, &err) == 0)
        scopes_doctor(host, &site, &found);
    else if (agent_to_examine(host) && agent_is_signed_in(host, NULL))
        host->finding(host, CH_LEVEL_INFO, "Copilot is signed in from inside the sandbox", NULL);
    else
        host->finding(host, agent_to_examine(host) ? CH_LEVEL_FAULT : CH_LEVEL_WARNING, err.message,
                      NULL);
}

static const ch_setting settings[] = {
    AGENT_SETTINGS,
    CH_SETTING(.name = "copilot.check_scopes", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_NOT_LOCAL,
               .help = "ask GitHub for the scopes of a token that is new"),
    CH_SETTING(.name = "copilot.allow_broad_scopes", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_NOT_LOCAL,
               .help = "use a token with scopes such as admin:org or delete_repo without asking"),
    CH_SETTING(.name = "copilot.share_token", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_PROTECTS | CH_SETTING_GRANT_IF_ON,
               .grant = "let git and gh use your GitHub token",
               .help = "let git and gh use the GitHub token; if off, Airlock keeps it to the model "
                       "API"),
    {0},
};

static const ch_option options[] = {AGENT_OPTIONS(REFRESH_OPTION), {0}};

static const ch_ops ops = {
    .size = sizeof ops,
    .declare = declare,
    .contribute = contribute,
    .adjust = adjust,
    .prefetch = prefetch,
    .prepare = prepare,
    .release = release,
    .doctor = doctor,
    .update = agent_update,
    .uninstall = agent_uninstall,
    .install_agent = agent_install,
    .import_config = agent_import,
    .list_models = models_list,
};

CH_PLUGIN(.kind = CH_KIND_AGENT, .order = 10, .name = "copilot", .help = "GitHub Copilot CLI",
          .state_size = sizeof(struct state), .options = options, .settings = settings, .ops = &ops)
