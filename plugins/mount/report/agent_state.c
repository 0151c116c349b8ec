#include "mount/report/agent_state.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>

enum {
    STATE_FILE_LIMIT = 64 << 20
};

const report_place report_state_places[] = {
    {RISK_EVERY_PROJECT, "the agent's MCP or language servers, for every project",
     CH_LIST("mcp-config.json", "lsp-config.json")},
    {RISK_EVERY_PROJECT, "the agent's settings, for every project",
     CH_LIST("settings.json", "config.toml", "opencode.json", "opencode.jsonc", "rules")},
    {RISK_EVERY_PROJECT, "the agent's hooks, for every project", CH_LIST("hooks", "hooks.json")},
    {RISK_EVERY_PROJECT, "the agent's plugins, for every project",
     CH_LIST("installed-plugins", "extensions", "plugin", "plugins", "tool", "tools", "skills",
             "agents", "commands")},
    {RISK_EVERY_PROJECT, "the agent's own program, which it runs if its updates are on",
     CH_LIST("pkg")},
    {0},
};

bool report_is_routine(const char *path)
{
    static const char blank[] = "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}";
    if (!ch_has_suffix(path, "/.config/opencode/opencode.jsonc"))
        return ch_has_suffix(path, "/.claude/plugins/store") ||
               ch_has_suffix(path, "/.codex/skills/.system");
    CH_AUTO char *folder = ch_path_parent(path);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    return ch_read_below(folder, ch_path_name(path), sizeof blank, &text, &(ch_error){0}) > 0 &&
           strlen(text.data) == text.length && ch_equal(ch_trim(text.data), blank);
}

static void add_servers(const cJSON *holder, ch_strbuf *all)
{
    const cJSON *servers = cJSON_GetObjectItemCaseSensitive(holder, "mcpServers");
    CH_AUTO char *text = servers && servers->child ? cJSON_PrintUnformatted(servers) : NULL;
    ch_strbuf_puts(all, text ? text : "");
}

static void add_digest(const char *folder, const char *name, ch_strvec *digests)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRBUF ch_strbuf all = {0};
    if (ch_read_below(folder, name, STATE_FILE_LIMIT, &text, &(ch_error){0}) <= 0)
        return;
    cJSON *root = cJSON_Parse(text.data);
    const cJSON *projects = cJSON_GetObjectItemCaseSensitive(root, "projects");
    add_servers(root, &all);
    for (const cJSON *project = projects ? projects->child : NULL; project; project = project->next)
        add_servers(project, &all);
    cJSON_Delete(root);
    CH_AUTO char *digest = ch_digest(ch_strbuf_text(&all), all.length);
    if (all.length)
        ch_strvec_pushf(digests, "%s%s/%s", digest, folder, name);
}

static bool is_reported_whole(const char *name)
{
    for (const report_place *place = report_state_places; place->what; place++)
        if (ch_list_has(place->patterns, name))
            return true;
    return false;
}

void report_list_servers(const char *folder, ch_strvec *digests)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    (void)ch_list_folder(folder, &names, &(ch_error){0});
    CH_EACH_STRING (name, ch_strvec_list(&names))
        if (ch_has_suffix(name, ".json") && !is_reported_whole(name))
            add_digest(folder, name, digests);
}
