/* What an agent is given to reach its service: variables, credentials, rules and ports. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/text.h"

static int add_parsed_rule(const ch_host *host, ch_plan *plan, const agent_rule *rule,
                           agent_verdict verdict, ch_error *err)
{
    const char *const *words = ch_strvec_list(&rule->words);
    CH_AUTO_STRVEC ch_strvec methods = {0};
    for (size_t i = 0; i < rule->host; i++)
        ch_strvec_push(&methods, words[i]);
    const char *role = verdict == AGENT_REQUIRE ? CH_ROLE_ESSENTIAL : NULL;
    return CH_ADD(host, plan, err, ch_rule, .host = words[rule->host],
                  .paths = words + rule->host + 1, .methods = ch_strvec_list(&methods),
                  .deny = verdict == AGENT_DENY || verdict == AGENT_EXPECT,
                  .entry.role = verdict == AGENT_EXPECT ? CH_ROLE_EXPECTED : role);
}

int agent_add_rule(const ch_host *host, ch_plan *plan, const char *line, agent_verdict verdict,
                   ch_error *err)
{
    agent_rule rule = {0};
    int result = agent_rule_parse(line, &rule, err) < 0
                     ? -1
                     : add_parsed_rule(host, plan, &rule, verdict, err);
    ch_strvec_free(&rule.words);
    return result;
}

int agent_endpoint_of(const ch_host *host, ch_url_parts *endpoint, ch_error *err)
{
    const char *variable = agent_chosen(host)->endpoint;
    const char *url = variable ? ch_getenv(variable) : NULL;
    *endpoint = (ch_url_parts){0};
    if (url && ch_url_split(host, url, endpoint, err) < 0)
        return ch_fail_within(err, "%s is not a URL such as http://localhost:11434/v1", variable);
    return 0;
}

static int add_endpoint(const ch_host *host, ch_plan *plan, const char *variable,
                        const ch_url_parts *endpoint, ch_error *err)
{
    const char *url = getenv(variable);
    if (CH_ADD(host, plan, err, ch_variable, .name = variable, .value = url,
               .sensitive = url && strpbrk(url, "@?")) < 0)
        return -1;
    if (endpoint->loopback)
        return CH_ADD(host, plan, err, ch_gate, .entry.origin = variable, .use = CH_GATE_HOST_PORT,
                      .port = endpoint->port, .host_port = endpoint->port);
    CH_AUTO char *paths = ch_format("%s/*", endpoint->path);
    CH_AUTO char *port = ch_format("%u", endpoint->port);
    return CH_ADD(host, plan, err, ch_rule, .entry.origin = variable, .host = endpoint->host,
                  .paths = CH_LIST(paths), .ports = CH_LIST(port), .insecure = !endpoint->secure);
}

int agent_add_endpoint_secret(const ch_host *host, ch_plan *plan, const ch_url_parts *endpoint,
                              const char *name, const char *value, const char *header,
                              ch_error *err)
{
    if (!value)
        return 0;
    /* The proxy adds a secret only to TLS requests that pass through it. For a loopback or plain
     * HTTP endpoint, the real value must therefore go into the sandbox. */
    if (endpoint->loopback || !endpoint->secure)
        return CH_ADD(host, plan, err, ch_variable, .name = name, .value = value,
                      .sensitive = true);
    return CH_ADD(host, plan, err, ch_secret, .name = name, .value = value,
                  .hosts = CH_LIST(endpoint->host), .header = header);
}

static const char *value_of(const agent_secret *secret)
{
    const char *value = ch_getenv(secret->name);
    CH_EACH_STRING (other, ch_strvec_list(&secret->from))
        value = value ? value : ch_getenv(other);
    return value;
}

bool agent_has_key(const agent_profile *profile)
{
    for (const agent_secret *secret = profile->secrets; secret; secret = secret->next)
        if (value_of(secret))
            return true;
    return false;
}

static int add_secret(const ch_host *host, ch_plan *plan, const agent_secret *secret,
                      const ch_url_parts *endpoint, ch_error *err)
{
    const char *value = value_of(secret);
    if (endpoint->host)
        return agent_add_endpoint_secret(host, plan, endpoint, secret->name, value, secret->header,
                                         err);
    if (!value)
        return 0;
    return CH_ADD(host, plan, err, ch_secret, .name = secret->name, .value = value,
                  .hosts = ch_strvec_list(&secret->hosts), .header = secret->header);
}

int agent_pass_variables(const ch_host *host, ch_plan *plan, const char *const *names,
                         ch_error *err)
{
    CH_EACH_STRING (name, names)
        if (ch_getenv(name) && ch_add_variable(host, plan, name, getenv(name), err) < 0)
            return -1;
    return 0;
}

static int add_variables(const ch_host *host, ch_plan *plan, const agent_profile *profile,
                         ch_error *err)
{
    CH_EACH_STRING (assignment, ch_strvec_list(&profile->set)) {
        CH_AUTO char *name = ch_copy_n(assignment, strcspn(assignment, "="));
        if (ch_add_variable(host, plan, name, assignment + strlen(name) + 1, err) < 0)
            return -1;
    }
    return agent_pass_variables(host, plan, ch_strvec_list(&profile->pass), err);
}

static int add_rules(const ch_host *host, ch_plan *plan, const ch_strvec *lines,
                     agent_verdict verdict, ch_error *err)
{
    CH_EACH_STRING (line, ch_strvec_list(lines))
        if (agent_add_rule(host, plan, line, verdict, err) < 0)
            return -1;
    return 0;
}

int agent_add_service(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const agent_profile *profile = agent_chosen(host);
    ch_url_parts endpoint;
    if (agent_endpoint_of(host, &endpoint, err) < 0 ||
        add_variables(host, plan, profile, err) < 0 ||
        (endpoint.host && add_endpoint(host, plan, profile->endpoint, &endpoint, err) < 0))
        return -1;
    for (const agent_secret *secret = profile->secrets; secret; secret = secret->next)
        if (add_secret(host, plan, secret, &endpoint, err) < 0)
            return -1;
    /* The response to a sign-in request holds a new credential. If the proxy added the user's key
     * to such a request, the sandbox could get a real key, so these rules apply only without
     * one. */
    if (!agent_has_key(profile) &&
        add_rules(host, plan, &profile->allow_sign_in, AGENT_ALLOW, err) < 0)
        return -1;
    if (add_rules(host, plan, &profile->require, AGENT_REQUIRE, err) < 0 ||
        add_rules(host, plan, &profile->allow, AGENT_ALLOW, err) < 0 ||
        add_rules(host, plan, &profile->deny, AGENT_DENY, err) < 0)
        return -1;
    return add_rules(host, plan, &profile->expected, AGENT_EXPECT, err);
}
