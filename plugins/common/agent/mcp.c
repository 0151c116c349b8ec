#include "common/agent/mcp.h"

#include "common/agent/toml.h"
#include "common/store/side.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>

enum {
    FILE_LIMIT = 16 << 20
};

/* A settings file, as its servers and all the rest. Start it as {0}. */
struct config {
    cJSON *servers;
    cJSON *json; /* the rest: one of these two */
    ch_strbuf toml;
};

static void config_free(struct config *config)
{
    cJSON_Delete(config->servers);
    cJSON_Delete(config->json);
    ch_strbuf_free(&config->toml);
}

static bool is_toml(const agent_profile *profile)
{
    return ch_has_suffix(profile->mcp_file, ".toml");
}

static int config_parse(const agent_profile *profile, ch_strbuf *text, struct config *config,
                        ch_error *err)
{
    ch_strbuf_puts(text, "");
    if (ch_clean_text(text, err) < 0)
        return -1;
    if (is_toml(profile)) {
        config->servers = cJSON_CreateObject();
        return toml_take_table(text->data, profile->mcp_member, config->servers, &config->toml,
                               err);
    }
    cJSON_Minify(text->data); /* it may have comments */
    config->json = cJSON_ParseWithOpts(*text->data ? text->data : "{}", NULL, true);
    if (!cJSON_IsObject(config->json))
        return ch_fail(err, "it is not a JSON object");
    config->servers = cJSON_DetachItemFromObjectCaseSensitive(config->json, profile->mcp_member);
    if (!config->servers)
        config->servers = cJSON_CreateObject();
    if (!cJSON_IsObject(config->servers))
        return ch_fail(err, "its \"%s\" is not an object", profile->mcp_member);
    return 0;
}

static int config_save(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                       struct config *config, ch_error *err)
{
    if (is_toml(profile)) {
        toml_write_table(profile->mcp_member, config->servers, &config->toml);
        return agent_write_state(host, plan, profile->mcp_file, &config->toml, 0600, err);
    }
    cJSON_AddItemToObject(config->json, profile->mcp_member, CH_TAKE(config->servers));
    CH_AUTO char *json = cJSON_Print(config->json);
    if (!json)
        return ch_fail(err, "cannot write ~/%s as JSON", profile->mcp_file);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_printf(&text, "%s\n", json);
    return agent_write_state(host, plan, profile->mcp_file, &text, 0600, err);
}

static const char *command_of(const cJSON *server)
{
    const cJSON *command = cJSON_GetObjectItem(server, "command");
    return cJSON_GetStringValue(cJSON_IsArray(command) ? command->child : command);
}

static bool plan_has_variable(const ch_host *host, const ch_plan *plan, const char *name)
{
    CH_EACH (ch_variable, variable, host, plan)
        if (ch_equal(variable->name, name) && variable->value)
            return true;
    CH_EACH (ch_secret, secret, host, plan)
        if (ch_equal(secret->name, name))
            return true;
    return false;
}

static bool plan_reaches(const ch_host *host, const ch_plan *plan, const ch_url_parts *endpoint)
{
    if (endpoint->loopback) {
        CH_EACH (ch_gate, gate, host, plan)
            if (gate->use == CH_GATE_HOST_PORT && gate->port == endpoint->port)
                return true;
        return false;
    }
    CH_EACH (ch_rule, rule, host, plan)
        if (!rule->deny && fnmatch(rule->host, endpoint->host, 0) == 0)
            return true;
    return ch_network_of(host, plan) != CH_NETWORK_FILTERED;
}

static void find_address_lacks(const ch_host *host, const ch_plan *plan, const cJSON *server,
                               ch_strvec *lacks)
{
    CH_EACH_STRING (member, CH_LIST("url", "httpUrl")) {
        const char *url = cJSON_GetStringValue(cJSON_GetObjectItem(server, member));
        ch_url_parts endpoint;
        if (!url || ch_url_split(host, url, &endpoint, &(ch_error){0}) < 0 ||
            plan_reaches(host, plan, &endpoint))
            continue;
        if (endpoint.loopback)
            ch_strvec_pushf(lacks, "the port %u: pass --host-port %u", endpoint.port,
                            endpoint.port);
        else
            ch_strvec_pushf(lacks, "the host %s: run copilot_here --allow-host %s", endpoint.host,
                            endpoint.host);
    }
}

/* Scrubs the server, and adds a line about it for each thing that it lacks. */
static void review(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                   cJSON *server, ch_strbuf *report)
{
    const platform_facts *facts = &((const agent_kit *)host->state)->facts;
    CH_AUTO_STRVEC ch_strvec lacks = {0};
    CH_AUTO_STRVEC ch_strvec variables = {0};
    const char *command = command_of(server);
    if (command && !ch_list_has(ch_strvec_list(&facts->found), command))
        ch_strvec_pushf(&lacks, "the command %s: install it in the sandbox's image, or mount it",
                        command);
    find_address_lacks(host, plan, server, &lacks);
    const char *reference = profile->mcp_reference ? profile->mcp_reference : "${{}}";
    mcp_scrub(server, is_toml(profile) ? NULL : reference, &variables);
    CH_EACH_STRING (name, ch_strvec_list(&variables))
        if (!plan_has_variable(host, plan, name))
            ch_strvec_pushf(&lacks, "the secret %s: set that variable, and pass --env %s", name,
                            name);
    CH_EACH_STRING (lack, ch_strvec_list(&lacks))
        ch_strbuf_printf(report, "MCP server %s lacks %s\n", server->string, lack);
    if (!lacks.count)
        ch_strbuf_printf(report, "MCP server %s lacks nothing\n", server->string);
}

static int probe_commands(const ch_host *host, const ch_plan *plan, const cJSON *servers,
                          ch_error *err)
{
    agent_kit *kit = host->state;
    CH_AUTO_STRVEC ch_strvec commands = {0};
    for (const cJSON *server = servers->child; server; server = server->next)
        ch_strvec_push(&commands, command_of(server));
    const ch_image *image = agent_image(host, plan);
    if (!commands.count)
        return 0;
    if (image && side_get_image(host, image->reference, err) < 0)
        return -1;
    return platform_probe(host, image, ch_strvec_list(&commands), NULL, &kit->facts, err);
}

static int read_both(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                     struct config *users, struct config *ours, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf users_text = {0};
    CH_AUTO_STRBUF ch_strbuf our_text = {0};
    CH_AUTO char *path = ch_path_join(
        host->paths->home, profile->mcp_host_file ? profile->mcp_host_file : profile->mcp_file);
    if (ch_read_file(path, FILE_LIMIT, &users_text, err) < 0 ||
        agent_read_state(host, plan, profile->mcp_file, &our_text, err) < 0)
        return -1;
    if (config_parse(profile, &users_text, users, err) < 0)
        return ch_fail_within(err, "%s", path);
    if (config_parse(profile, &our_text, ours, err) < 0)
        return ch_fail_within(err, "~/%s in the sandbox", profile->mcp_file);
    return 0;
}

int mcp_import(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
               ch_error *err)
{
    CH_CLEANUP(config_free) struct config users = {0};
    CH_CLEANUP(config_free) struct config ours = {0};
    if (read_both(host, plan, profile, &users, &ours, err) < 0 ||
        probe_commands(host, plan, users.servers, err) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf report = {0};
    int count = 0;
    for (cJSON *server = users.servers->child; server; server = server->next) {
        if (!cJSON_IsObject(server))
            continue;
        review(host, plan, profile, server, &report);
        cJSON_DeleteItemFromObjectCaseSensitive(ours.servers, server->string);
        cJSON_AddItemToObject(ours.servers, server->string, cJSON_Duplicate(server, true));
        count++;
    }
    if (count && config_save(host, plan, profile, &ours, err) < 0)
        return -1;
    CH_AUTO char *shown = ch_printable(ch_strbuf_text(&report), true);
    printf("%s", shown);
    return count;
}
