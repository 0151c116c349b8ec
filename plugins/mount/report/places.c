#include "mount/report/places.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>

enum {
    STATE_FILE_LIMIT = 64 << 20
};

const report_place report_project_places[] = {
    {RISK_GIT_COMMAND, "a repository's config or hooks, which your git obeys",
     CH_LIST(".git/config", ".git/commondir", ".git/config.worktree", ".git/hooks",
             ".git/modules/**/config", ".git/modules/**/hooks", ".git/worktrees/*/commondir",
             ".git/worktrees/*/config.worktree")},
    {RISK_GIT_COMMAND, "a bare repository, whose config your git obeys", CH_LIST("HEAD")},
    {RISK_GIT_COMMAND, "a rebase, which may run commands when it goes on",
     CH_LIST(".git/rebase-merge", ".git/sequencer/opts", ".git/worktrees/*/rebase-merge",
             ".git/worktrees/*/sequencer/opts", ".git/modules/**/rebase-merge",
             ".git/modules/**/sequencer/opts")},
    {RISK_PROJECT_TOOL, "git hooks",
     CH_LIST(".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml",
             "lefthook-local.yml", ".lefthook", ".overcommit.yml", ".lintstagedrc*")},
    {RISK_PROJECT_TOOL, "run on entering the folder",
     CH_LIST(".envrc", "mise.toml", ".mise.toml", ".autoenv.zsh")},
    {RISK_PROJECT_TOOL, "an agent's hooks or MCP servers",
     CH_LIST(".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json", ".github/hooks",
             ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks",
             ".codex/config.toml", ".gemini/settings.json", "opencode.json", ".opencode/plugin",
             ".opencode/plugins")},
    {RISK_WHEN_OPENED, "editor tasks and settings",
     CH_LIST(".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json",
             "*.code-workspace", ".idea/workspace.xml", ".idea/startup.xml",
             ".idea/runConfigurations", ".zed/tasks.json", ".zed/settings.json", ".devcontainer",
             ".devcontainer.json", ".dir-locals.el", ".exrc", ".nvim.lua")},
    {RISK_WHEN_OPENED, "copilot_here's settings",
     CH_LIST(".copilot_here/*.conf", ".copilot_here/*.json", ".copilot_here/*.ini")},
    {0},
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
