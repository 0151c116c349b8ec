/* Listing the models that the account, or the user's provider, offers. */
#include "agent/copilot/copilot.h"

#include "util/text.h"

#include <cJSON.h>

const char *provider_key_header(void)
{
    const char *type = ch_getenv("COPILOT_PROVIDER_TYPE");
    if (ch_equal_any_case(type, "anthropic"))
        return "x-api-key";
    return ch_equal_any_case(type, "azure") ? "api-key" : "Authorization";
}

static const char *text_in(const cJSON *object, const char *outer, const char *inner)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(cJSON_GetObjectItem(object, outer), inner));
}

static bool can_be_chosen(const cJSON *model)
{
    const char *type = text_in(model, "capabilities", "type");
    return (!type || ch_equal(type, "chat")) &&
           !cJSON_IsFalse(cJSON_GetObjectItem(model, "model_picker_enabled")) &&
           !ch_equal(text_in(model, "policy", "state"), "disabled");
}

static int print_models(const ch_host *host, const char *url, const char *const *headers,
                        ch_error *err)
{
    web_reply reply;
    if (web_get(host, url, headers, &reply, err) < 0)
        return -1;
    if (reply.status != 200)
        return ch_fail(err, "the server answered %d", reply.status);
    cJSON *answer = cJSON_Parse(reply.body);
    const cJSON *models = cJSON_GetObjectItem(answer, "data"), *model;
    int result = cJSON_IsArray(models) ? 0 : ch_fail(err, "the server's answer holds no list");
    cJSON_ArrayForEach (model, models) {
        const char *id = cJSON_GetStringValue(cJSON_GetObjectItem(model, "id"));
        CH_AUTO char *shown = id && can_be_chosen(model) ? ch_printable(id, false) : NULL;
        if (shown)
            puts(shown);
    }
    cJSON_Delete(answer);
    return result;
}

static int list_provider_models(const ch_host *host, ch_error *err)
{
    ch_url_parts endpoint;
    if (agent_endpoint_of(host, &endpoint, err) < 0)
        return -1;
    const char *header = provider_key_header(), *key = ch_getenv("COPILOT_PROVIDER_API_KEY");
    const char *bearer = ch_getenv("COPILOT_PROVIDER_BEARER_TOKEN");
    bool anthropic = ch_equal(header, "x-api-key");
    CH_AUTO_STRVEC ch_strvec headers = {0};
    if (bearer || (key && ch_equal(header, "Authorization")))
        ch_strvec_pushf(&headers, "Authorization: Bearer %s", bearer ? bearer : key);
    else if (key)
        ch_strvec_pushf(&headers, "%s: %s", header, key);
    if (anthropic)
        ch_strvec_push(&headers, "anthropic-version: 2023-06-01");
    CH_AUTO char *url =
        ch_format("%s://%s:%u%s%s/models", endpoint.secure ? "https" : "http", endpoint.host,
                  endpoint.port, endpoint.path, anthropic ? "/v1" : "");
    if (print_models(host, url, ch_strvec_list(&headers), err) < 0)
        return ch_fail_within(err, "cannot list the models of " COPILOT_PROVIDER_URL);
    return 0;
}

/* Asks GitHub for the URL of the model list, which differs between Copilot subscriptions. */
static int find_model_api(const ch_host *host, const github *site, const char *token,
                          const char **url, ch_error *err)
{
    web_reply reply;
    if (github_get(host, site, "/copilot_internal/user", token, &reply, err) < 0)
        return -1;
    cJSON *account = cJSON_Parse(reply.body);
    const char *api = text_in(account, "endpoints", "api");
    *url = api && ch_skip_prefix(api, "https://") ? host->keep(host, "%s/models", api) : NULL;
    cJSON_Delete(account);
    if (reply.status != 200 || !*url)
        return ch_fail(err,
                       "%s knows no Copilot plan for this token (it answered %d); run: "
                       "copilot_here --doctor",
                       site->web, reply.status);
    return 0;
}

int models_list(const ch_host *host, CH_UNUSED const ch_agent *agent, ch_error *err)
{
    if (ch_getenv(COPILOT_PROVIDER_URL))
        return list_provider_models(host, err);
    github site;
    token_search found = {0};
    const char *url;
    if (token_find(host, &site, &found, err) < 0 ||
        find_model_api(host, &site, found.token, &url, err) < 0)
        return -1;
    CH_AUTO char *header = ch_format("Authorization: Bearer %s", found.token);
    if (print_models(host, url, CH_LIST(header, "Copilot-Integration-Id: copilot-developer-cli"),
                     err) < 0)
        return ch_fail_within(err, "cannot list the account's models");
    return 0;
}
