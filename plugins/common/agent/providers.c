/* Other services that an agent can be switched to by a variable, such as Amazon Bedrock. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/text.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

bool agent_provider_is_on(const agent_provider *provider)
{
    const char *value = ch_getenv(provider->name);
    return value && !ch_list_has_any_case(CH_LIST("0", "false", "no", "off"), value);
}

/* Replaces the first ${NAME} or ${NAME:-DEFAULT} with the variable's value. Returns NULL if there
 * is no value, or if it has a character that one label of a host name cannot have. */
static char *expand_variable(const char *line)
{
    const char *start = strstr(line, "${");
    const char *end = start ? strchr(start, '}') : NULL;
    if (!end)
        return ch_copy(line);
    CH_AUTO char *name = ch_copy_n(start + 2, (size_t)(end - start - 2));
    char *fallback = strstr(name, ":-");
    if (fallback)
        *fallback = '\0';
    const char *value = ch_getenv(name) ? getenv(name) : fallback ? fallback + 2 : NULL;
    if (!value || value[strspn(value, HOST_CHARACTERS)])
        return NULL;
    return ch_format("%.*s%s%s", (int)(start - line), line, value, end + 1);
}

/* Airlock can put a key in a header, but cannot sign requests or exchange a key file for a token.
 * So such credentials go in only when the user passes them. */
static int note_other_credentials(const ch_host *host, ch_plan *plan,
                                  const agent_provider *provider, ch_error *err)
{
    if (!provider->otherwise)
        return 0;
    CH_EACH (ch_variable, variable, host, plan)
        if (variable->value && ch_list_has(ch_strvec_list(&provider->own), variable->name))
            return 0;
    return CH_ADD(host, plan, err, ch_note, .text = provider->otherwise);
}

static int add_provider(const ch_host *host, ch_plan *plan, const agent_provider *provider,
                        ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec hosts = {0};
    if (agent_pass_variables(host, plan, CH_LIST(provider->name), err) < 0 ||
        agent_pass_variables(host, plan, ch_strvec_list(&provider->pass), err) < 0)
        return -1;
    CH_EACH_STRING (line, ch_strvec_list(&provider->allow)) {
        CH_AUTO char *rule = expand_variable(line);
        if (rule && agent_add_rule(host, plan, rule, AGENT_ALLOW, err) < 0)
            return ch_fail_within(err, "[provider %s]", provider->name);
    }
    CH_EACH_STRING (pattern, ch_strvec_list(&provider->hosts)) {
        CH_AUTO char *name = expand_variable(pattern);
        ch_strvec_push(&hosts, name);
    }
    const char *key = provider->secret ? ch_getenv(provider->secret) : NULL;
    if (!key || !hosts.count)
        return note_other_credentials(host, plan, provider, err);
    return CH_ADD(host, plan, err, ch_secret, .name = provider->secret, .value = key,
                  .hosts = ch_strvec_list(&hosts), .header = provider->header);
}

int agent_add_providers(const ch_host *host, ch_plan *plan, ch_error *err)
{
    for (const agent_provider *each = agent_chosen(host)->providers; each; each = each->next)
        if (agent_provider_is_on(each) && add_provider(host, plan, each, err) < 0)
            return -1;
    return 0;
}
