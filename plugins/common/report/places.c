#include "common/report/places.h"

#include "util/text.h"

#include <fnmatch.h>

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

/* The path also matches if it is a parent folder in the pattern, such as ".vscode" for
 * ".vscode/tasks.json", because a symlink there could lead to such a file. */
static bool matches(const char *pattern, const char *path)
{
    if (*pattern != *path && *pattern != '*')
        return false;
    const char *rest = ch_skip_prefix(pattern, path);
    return (rest && *rest == '/') || fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static const report_place *place_at_top(const char *path)
{
    for (const report_place *place = report_project_places; place->what; place++)
        CH_EACH_STRING (pattern, place->patterns)
            if (place->risk != RISK_GIT_COMMAND && matches(pattern, path))
                return place;
    return NULL;
}

const report_place *report_place_of(const char *path)
{
    const report_place *place = NULL;
    for (size_t at = strlen(path); !place && at-- > 0;)
        if (at == 0 || path[at - 1] == '/')
            place = place_at_top(path + at);
    return place;
}
