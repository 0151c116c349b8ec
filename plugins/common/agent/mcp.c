#include "common/agent/mcp.h"

#include "common/agent/config.h"
#include "common/store/side.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

#include <fnmatch.h>

static bool is_toml(const agent_profile *profile)
{
    return ch_has_suffix(profile->mcp_file, ".toml");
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

static void find_address_needs(const ch_host *host, const ch_plan *plan, const cJSON *server,
                               ch_strvec *needs)
{
    CH_EACH_STRING (member, CH_LIST("url", "httpUrl")) {
        const char *url = cJSON_GetStringValue(cJSON_GetObjectItem(server, member));
        ch_url_parts endpoint;
        if (!url || ch_url_split(host, url, &endpoint, &(ch_error){0}) < 0 ||
            plan_reaches(host, plan, &endpoint))
            continue;
        if (endpoint.loopback)
            ch_strvec_pushf(needs, "the port %u: pass --host-port %u", endpoint.port,
                            endpoint.port);
        else
            ch_strvec_pushf(needs, "the host %s: run copilot_here --allow-host %s", endpoint.host,
                            endpoint.host);
    }
}

/* If the word is /path or --flag=/path, and that exists on the host outside the system's folders,
 * returns the path. Otherwise returns NULL. */
static const char *host_path_in(const char *word)
{
    const char *path = word && word[0] == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word;
    return path && path[0] == '/' && !ch_is_system_path(path) && ch_exists(path) ? path : NULL;
}

/* Chooses what to advise the user to mount. That is the path's folder, since a script needs the
 * files beside it, or the whole Python virtual environment that holds it. If that would expose the
 * whole home or is a system folder, it is just the path. */
static char *mount_for(const ch_host *host, const char *path)
{
    CH_AUTO char *folder = ch_is_folder(path) ? ch_copy(path) : ch_path_parent(path);
    CH_AUTO char *above = ch_path_parent(folder);
    CH_AUTO char *marker = ch_path_join(above, "pyvenv.cfg");
    const char *wanted = ch_exists(marker) ? above : folder;
    return ch_copy(ch_path_below(host->paths->home, wanted) || ch_is_system_path(wanted) ? path
                                                                                         : wanted);
}

static void find_path_need(const ch_host *host, const ch_plan *plan, const cJSON *item,
                           ch_strvec *needs)
{
    const char *path = host_path_in(cJSON_GetStringValue(item));
    if (!path || ch_plan_shows(host, plan, path))
        return;
    CH_AUTO char *mount = mount_for(host, path);
    ch_strvec_pushf(needs, "the path %s: pass --mount %s", path, mount);
}

static void find_path_needs(const ch_host *host, const ch_plan *plan, const cJSON *server,
                            ch_strvec *needs)
{
    CH_EACH_STRING (name, CH_LIST("command", "args", "cwd", "env", "environment")) {
        const cJSON *member = cJSON_GetObjectItem(server, name);
        find_path_need(host, plan, member, needs);
        for (const cJSON *item = member ? member->child : NULL; item; item = item->next)
            find_path_need(host, plan, item, needs);
    }
}

/* Removes the server's credentials, and adds a line to `report` for each thing that it needs. */
static void scrub_and_report(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                             cJSON *server, ch_strbuf *report)
{
    const platform_facts *facts = &((const agent_context *)host->state)->facts;
    CH_AUTO_STRVEC ch_strvec needs = {0};
    CH_AUTO_STRVEC ch_strvec variables = {0};
    const char *command = command_of(server);
    if (command && !host_path_in(command) && !ch_list_has(ch_strvec_list(&facts->found), command))
        ch_strvec_pushf(&needs, "the command %s: install it in the sandbox's image, or mount it",
                        command);
    find_path_needs(host, plan, server, &needs);
    find_address_needs(host, plan, server, &needs);
    const char *reference = profile->mcp_reference ? profile->mcp_reference : "${{}}";
    mcp_scrub(server, is_toml(profile) ? NULL : reference, &variables);
    CH_EACH_STRING (name, ch_strvec_list(&variables))
        if (!plan_has_variable(host, plan, name))
            ch_strvec_pushf(&needs, "the secret %s: set that variable, and pass --env %s", name,
                            name);
    CH_EACH_STRING (need, ch_strvec_list(&needs))
        ch_strbuf_printf(report, "MCP server %s needs %s\n", server->string, need);
    if (!needs.count)
        ch_strbuf_printf(report, "MCP server %s: ready\n", server->string);
}

static int probe_commands(const ch_host *host, const ch_plan *plan, const cJSON *servers,
                          ch_error *err)
{
    agent_context *context = host->state;
    CH_AUTO_STRVEC ch_strvec commands = {0};
    for (const cJSON *server = servers->child; server; server = server->next)
        ch_strvec_push(&commands, command_of(server));
    const ch_image *image = ch_image_of(host, plan);
    if (!commands.count)
        return 0;
    if (image && side_get_image(host, image, err) < 0)
        return -1;
    platform_facts_free(&context->facts);
    return platform_probe(host, image, ch_strvec_list(&commands), NULL, &context->facts, err);
}

static int save_servers(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                        const cJSON *servers, ch_error *err)
{
    if (is_toml(profile))
        return app_server_set(host, plan, profile->mcp_file, profile->mcp_member, servers, err);
    AUTO_CJSON cJSON *settings = NULL;
    if (config_read_state(host, plan, profile->mcp_file, &settings, err) < 0)
        return -1;
    cJSON *kept = cJSON_GetObjectItemCaseSensitive(settings, profile->mcp_member);
    kept = kept ? kept : cJSON_AddObjectToObject(settings, profile->mcp_member);
    if (!cJSON_IsObject(kept))
        return ch_fail(err, "~/%s in the sandbox: its \"%s\" is not an object; correct it",
                       profile->mcp_file, profile->mcp_member);
    for (const cJSON *server = servers->child; server; server = server->next) {
        cJSON_DeleteItemFromObjectCaseSensitive(kept, server->string);
        cJSON_AddItemToObject(kept, server->string, cJSON_Duplicate(server, true));
    }
    return config_write_state(host, plan, profile->mcp_file, settings, err);
}

int mcp_import(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
               ch_error *err)
{
    const char *path = profile->mcp_host_file ? profile->mcp_host_file : profile->mcp_file;
    AUTO_CJSON cJSON *settings = NULL;
    AUTO_CJSON cJSON *servers = cJSON_CreateObject();
    if (config_read_host(host, plan, path, &settings, err) < 0)
        return -1;
    const cJSON *found = cJSON_GetObjectItemCaseSensitive(settings, profile->mcp_member);
    if (found && !cJSON_IsObject(found))
        return ch_fail(err, "~/%s: its \"%s\" is not an object; correct it", path,
                       profile->mcp_member);
    for (const cJSON *server = found ? found->child : NULL; server; server = server->next)
        if (cJSON_IsObject(server))
            cJSON_AddItemToObject(servers, server->string, cJSON_Duplicate(server, true));
    if (probe_commands(host, plan, servers, err) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf report = {0};
    for (cJSON *server = servers->child; server; server = server->next)
        scrub_and_report(host, plan, profile, server, &report);
    if (servers->child && save_servers(host, plan, profile, servers, err) < 0)
        return -1;
    CH_AUTO char *shown = ch_printable(ch_strbuf_text(&report), true);
    printf("%s", shown);
    if (is_toml(profile))
        settings_name_left_out(profile, path, settings);
    return cJSON_GetArraySize(servers);
}
