/* At exit, names the files that changed during the run and that the host may act on unasked. */
#include "common/git/repository.h"
#include "common/tree/mounts.h"
#include "common/tree/search.h"
#include "mount/report/places.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <time.h>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

/* The clock by which files are stamped, which can be a little behind the exact one. */
#ifdef CLOCK_REALTIME_COARSE
#define FILE_CLOCK CLOCK_REALTIME_COARSE
#else
#define FILE_CLOCK CLOCK_REALTIME
#endif

enum {
    LINE_LIMIT = 20
};

typedef struct report_state {
    struct timespec start; /* zero until the command starts */
    ch_strvec servers;     /* report_claude_servers() of each state mount, at that time */
} report_state;

typedef struct survey {
    const ch_host *host;
    const ch_plan *plan;
    const ch_mount *mount;
    ch_strvec whats; /* by pattern */
    ch_strvec lines;
} survey;

/* By the status time, which no program can set back. */
static bool changed_in_run(const ch_host *host, const struct stat *status)
{
    const struct timespec *start = &((const report_state *)host->state)->start;
    return status->st_ctim.tv_sec != start->tv_sec ? status->st_ctim.tv_sec > start->tv_sec
                                                   : status->st_ctim.tv_nsec >= start->tv_nsec;
}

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

static void add_line(survey *s, const char *path, const char *what)
{
    const char *relative = ch_path_below(path, s->host->paths->current);
    CH_AUTO char *shown = ch_printable(relative && *relative ? relative : path, false);
    ch_strvec_pushf(&s->lines, "%s (%s)", shown, what);
}

static bool could_write(const survey *s, const char *relative)
{
    CH_AUTO char *target = ch_path_join(s->mount->target, relative);
    const ch_mount *holder = ch_mount_holding(s->host, s->plan, target);
    return holder == s->mount || ch_equal(holder->entry.role, CH_ROLE_PIN);
}

/* A HEAD tells of a bare repository only beside the rest of one. The search does not enter a folder
 * of that name, which could thus hide anything. */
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

/* Renaming a folder to .git changes its own time and its parent's, but not those of its files. */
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
    survey *s = data;
    CH_AUTO char *path = ch_path_join(s->mount->source, relative);
    bool head = finding == TREE_MATCH && ch_equal(ch_path_name(path), "HEAD");
    const char *what = finding == TREE_UNSEARCHED ? "cannot be searched" : s->whats.items[pattern];
    if (could_write(s, relative) &&
        (head ? is_new_bare_repository(s->host, path)
              : holds_change(s->host, path, 0) ||
                    (ch_has_suffix(relative, "/.git/config") && may_be_moved_in(s->host, path))))
        add_line(s, path, what);
    return 0;
}

static void search_mount(survey *s, const report_place *places, const char *where)
{
    CH_AUTO_STRVEC ch_strvec patterns = {0};
    for (const report_place *place = places; place->what; place++) {
        CH_EACH_STRING (pattern, place->patterns) {
            ch_strvec_pushf(&patterns, "%s%s", where, pattern);
            ch_strvec_push(&s->whats, place->what);
        }
    }
    /* A git dir that is mounted by itself goes by its usual name. */
    bool git_dir = ch_equal(s->mount->entry.role, TREE_ROLE_REPOSITORY);
    tree_search search = {s->mount->source, git_dir ? "/.git" : "/", ch_strvec_list(&patterns),
                          on_finding, s};
    ch_error fault;
    if (tree_run_search(&search, &fault) < 0)
        s->host->say(s->host, CH_LEVEL_WARNING, "the report is not complete: %s", fault.message);
    ch_strvec_free(&s->whats);
}

static void search_state(survey *s, const char *servers_before)
{
    CH_AUTO char *servers = report_claude_servers(s->mount->source);
    CH_AUTO char *path = ch_path_join(s->mount->source, ".claude.json");
    if (!ch_equal(servers, servers_before))
        add_line(s, path, "the agent's MCP servers");
    search_mount(s, report_state_places, "/");
}

static void show(const ch_host *host, ch_strvec *lines)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strvec_sort(lines);
    for (size_t i = 0; i < lines->count && i < LINE_LIMIT; i++)
        ch_strbuf_printf(&text, "\n  %s", lines->items[i]);
    if (lines->count > LINE_LIMIT)
        ch_strbuf_printf(&text, "\n  and %zu more", lines->count - LINE_LIMIT);
    if (lines->count)
        host->say(
            host, CH_LEVEL_WARNING,
            "these changed during the run, and may run programs unasked; look at them first:%s",
            text.data);
}

static int attach(const ch_host *host, ch_sandbox *sandbox, CH_UNUSED ch_error *err)
{
    report_state *state = host->state;
    if (!ch_setting_on(host, "report.enabled"))
        return 0;
    clock_gettime(FILE_CLOCK, &state->start);
    CH_EACH (ch_mount, mount, host, host->plan_of(sandbox))
        if (ch_equal(mount->entry.role, CH_ROLE_STATE))
            ch_strvec_adopt(&state->servers, report_claude_servers(mount->source));
    return 0;
}

/* A private clone is left out: only its commits reach the user. */
static int stop(const ch_host *host, const ch_plan *plan, CH_UNUSED ch_error *err)
{
    report_state *state = host->state;
    if (!state->start.tv_sec)
        return 0;
    survey s = {.host = host, .plan = plan};
    size_t states = 0;
    CH_EACH (ch_mount, mount, host, plan) {
        s.mount = mount;
        if (ch_equal(mount->entry.role, CH_ROLE_STATE))
            search_state(&s, state->servers.items[states++]);
        else if (tree_is_live(mount) && mount->access == CH_ACCESS_READ_WRITE)
            search_mount(&s, report_project_places, "/**/");
    }
    show(host, &s.lines);
    ch_strvec_free(&s.lines);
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

static const ch_ops ops = {.size = sizeof ops, .attach = attach, .stop = stop};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 95, .name = "report",
          .help = "at exit, names changed files that the host may run unasked",
          .state_size = sizeof(report_state), .settings = settings, .ops = &ops)
