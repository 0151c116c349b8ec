/* At exit, warns about the files that changed during the run and that can make the host run a
 * program without asking, such as git hooks and .envrc. */
#include "common/git/repository.h"
#include "common/report/findings.h"
#include "common/tree/mounts.h"
#include "common/tree/search.h"
#include "mount/report/agent_state.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <time.h>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

typedef struct report_state {
    struct timespec start; /* zero until the command starts */
    ch_strvec servers;     /* report_list_servers() of each state mount, at that time */
} report_state;

typedef struct search_state {
    const ch_host *host;
    const ch_plan *plan;
    const ch_mount *mount;
    const report_place **places; /* by the index of the search's pattern */
    report_findings findings;
} search_state;

/* This uses ctime because, unlike mtime, a program cannot set it back. */
static bool changed_in_run(const ch_host *host, const struct stat *status)
{
    const struct timespec *start = &((const report_state *)host->state)->start;
    return status->st_ctim.tv_sec != start->tv_sec ? status->st_ctim.tv_sec > start->tv_sec
                                                   : status->st_ctim.tv_nsec >= start->tv_nsec;
}

/* Whether the path, or any file below it, changed during the run. Git's sample hooks do not
 * count. */
static bool holds_change(const ch_host *host, const char *path, int depth)
{
    struct stat status;
    if (report_is_routine(path) || lstat(path, &status) < 0 ||
        (S_ISREG(status.st_mode) && ch_has_suffix(path, ".sample")))
        return false;
    if (!S_ISDIR(status.st_mode) || depth == TREE_DEPTH_LIMIT)
        return changed_in_run(host, &status);
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    if (ch_list_folder(path, &names, &ignored) < 0)
        return changed_in_run(host, &status);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *inner = ch_path_join(path, name);
        if (holds_change(host, inner, depth + 1))
            return true;
    }
    return false;
}

static const report_place unsearched = {RISK_UNKNOWN, "cannot be searched"};
static const report_place mcp_servers = {RISK_EVERY_PROJECT, "the agent's MCP servers"};

/* Whether the sandbox could write to the path, which it cannot if another mount masks it. A
 * CH_ROLE_PIN mount only binds a folder onto itself, and so masks nothing. */
static bool could_write(const search_state *s, const char *relative)
{
    CH_AUTO char *target = ch_path_join(s->mount->target, relative);
    const ch_mount *holder = ch_mount_holding(s->host, s->plan, target);
    return holder == s->mount || ch_equal(holder->entry.role, CH_ROLE_PIN);
}

/* Whether the folder that holds `head` may be a bare repository whose config, hooks or commondir
 * changed during the run. If `head` is itself a folder, the search does not enter it and it could
 * hide anything, so any change in it counts too. */
static bool is_new_bare_repository(const ch_host *host, const char *head)
{
    CH_AUTO char *folder = ch_path_parent(head);
    CH_AUTO char *config = ch_path_join(folder, "config");
    CH_AUTO char *pointer = ch_path_join(folder, "commondir");
    CH_AUTO char *hooks = ch_path_join(folder, "hooks");
    return (ch_is_folder(head) && holds_change(host, head, 0)) || holds_change(host, pointer, 0) ||
           (git_is_common_dir(folder) &&
            (holds_change(host, config, 0) || holds_change(host, hooks, 0)));
}

/* Whether the git dir that holds the file `path` may have been renamed to .git during the run. A
 * rename changes the ctime of the folder and of its parent, but not of the files in it. */
static bool may_be_moved_in(const ch_host *host, const char *path)
{
    CH_AUTO char *git_dir = ch_path_parent(path);
    CH_AUTO char *work_tree = ch_path_parent(git_dir);
    struct stat inner, outer;
    return lstat(git_dir, &inner) == 0 && changed_in_run(host, &inner) &&
           lstat(work_tree, &outer) == 0 && changed_in_run(host, &outer);
}

static int on_finding(void *data, tree_finding finding, const char *relative, size_t pattern,
                      CH_UNUSED ch_error *err)
{
    search_state *s = data;
    CH_AUTO char *path = ch_path_join(s->mount->source, relative);
    bool head = finding == TREE_MATCH && ch_equal(ch_path_name(path), "HEAD");
    const report_place *place = finding == TREE_UNSEARCHED ? &unsearched : s->places[pattern];
    if (could_write(s, relative) &&
        (head ? is_new_bare_repository(s->host, path)
              : holds_change(s->host, path, 0) ||
                    (ch_has_suffix(relative, "/.git/config") && may_be_moved_in(s->host, path))))
        findings_add(s->host, &s->findings, path, place);
    return 0;
}

static void search_mount(search_state *s, const report_place *places, const char *prefix)
{
    CH_AUTO_STRVEC ch_strvec patterns = {0};
    for (const report_place *place = places; place->what; place++) {
        CH_EACH_STRING (pattern, place->patterns) {
            ch_strvec_pushf(&patterns, "%s%s", prefix, pattern);
            s->places = ch_resize(s->places, patterns.count, sizeof(report_place *));
            s->places[patterns.count - 1] = place;
        }
    }
    /* A git dir that has a mount of its own is matched as "/.git", whatever its real name is. */
    bool git_dir = ch_equal(s->mount->entry.role, TREE_ROLE_REPOSITORY);
    tree_search search = {s->mount->source, git_dir ? "/.git" : "/", ch_strvec_list(&patterns),
                          on_finding, s};
    ch_error fault;
    if (tree_run_search(&search, &fault) < 0)
        s->host->say(s->host, CH_LEVEL_WARNING, "the report is not complete: %s", fault.message);
    free(CH_TAKE(s->places));
}

static void search_agent_state(search_state *s, const ch_strvec *servers_before)
{
    CH_AUTO_STRVEC ch_strvec servers = {0};
    report_list_servers(s->mount->source, &servers);
    CH_EACH_STRING (digest, ch_strvec_list(&servers))
        if (!ch_list_has(ch_strvec_list(servers_before), digest))
            findings_add(s->host, &s->findings, strchr(digest, '/'), &mcp_servers);
    search_mount(s, report_state_places, "/");
}

static int attach(const ch_host *host, ch_sandbox *sandbox, CH_UNUSED ch_error *err)
{
    report_state *state = host->state;
    if (!ch_setting_on(host, "report.enabled"))
        return 0;
    clock_gettime(CH_FILE_CLOCK, &state->start);
    CH_EACH (ch_mount, mount, host, host->plan_of(sandbox))
        if (ch_equal(mount->entry.role, CH_ROLE_STATE))
            report_list_servers(mount->source, &state->servers);
    return 0;
}

/* A private clone is not searched, because only its commits reach the user. */
static int stop(const ch_host *host, const ch_plan *plan, CH_UNUSED ch_error *err)
{
    report_state *state = host->state;
    if (!state->start.tv_sec)
        return 0;
    search_state s = {.host = host, .plan = plan};
    CH_EACH (ch_mount, mount, host, plan) {
        s.mount = mount;
        if (ch_equal(mount->entry.role, CH_ROLE_STATE))
            search_agent_state(&s, &state->servers);
        else if (tree_is_live(mount) && mount->access == CH_ACCESS_READ_WRITE)
            search_mount(&s, report_project_places, "/**/");
    }
    findings_report(host, &s.findings);
    findings_free(&s.findings);
    ch_strvec_free(&state->servers);
    return 0;
}

static const ch_setting settings[] = {
    CH_SETTING(
            .name = "report.enabled", .type = CH_BOOLEAN, .fallback = "true",
            .flags = CH_SETTING_GRANT_IF_OFF,
            .grant =
                "keep quiet about changed files that your machine may run, with report.enabled =",
            .help = "at exit, name changed files that the host may run unasked"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--show-report", .group = "Mounts", .action = CH_ACTION_RUN,
              .run = findings_show_saved,
              .help = "list all that the project's last report at exit found"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .attach = attach, .stop = stop};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 95, .name = "report",
          .help = "at exit, names changed files that the host may run unasked",
          .state_size = sizeof(report_state), .options = options, .settings = settings, .ops = &ops)
