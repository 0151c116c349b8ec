#include "common/clone/exchange.h"

#include "common/clone/lfs.h"
#include "common/clone/project.h"
#include "common/clone/upstream.h"
#include "common/git/carry.h"
#include "common/git/command.h"
#include "common/git/effective.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define CLONE_IN_SANDBOX "/work/clone"
/* A script's time limit. The clone's config can name a filter that never ends. */
#define SCRIPT_SECONDS "600"

enum {
    FILTER_FAILED = 3, /* an exit code of smudge.sh */
    NOT_FOUND = 127,   /* the shell's exit code for a missing program */
    SCRIPT_LIMIT = 64 << 10,
    REPORT_LIMIT = 1024,
    STDERR_LIMIT = 1024
};

/* One run of one of our scripts, such as collect.sh, on the clone in a side sandbox. */
typedef struct script_job {
    const char *script;
    const char *commit; /* its argument after the branch's name */
    const char *shared; /* the commits that the project has, one a line */
    ch_access access;
    int in, out;
} script_job;

static int share(const ch_host *host, const ch_plan *plan, const char *name, const char *text,
                 ch_error *err)
{
    return ch_write_below(host->place(plan)->share, name, text ? text : "", text ? strlen(text) : 0,
                          0644, false, err);
}

/* Git needs the same filters and ignore rules as in the run, to see the same changes. */
static int write_settings(const ch_host *host, const branch *item, const ch_plan *plan,
                          ch_error *err)
{
    CH_AUTO char *git_dir = ch_copy(item->repository);
    CH_AUTO char *top = ch_path_parent(git_dir);
    const git_repository project = {.git_dir = git_dir, .common_dir = git_dir};
    const git_carry carry = {.home = host->paths->home,
                             .share = host->place(plan)->share,
                             .repository = &project,
                             .copy_at = CLONE_IN_SANDBOX,
                             .writable =
                                 CH_LIST(ch_path_below(host->paths->home, top) ? git_dir : top)};
    GIT_AUTO_CONFIG git_config config = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (git_effective_load(&config, host->paths->home, &project, err) < 0 ||
        git_carry_settings(&carry, &config, &text, err) < 0)
        return -1;
    return ch_write_below(host->place(plan)->home, ".gitconfig", text.data, text.length, 0644,
                          false, err);
}

/* The clone's config and hooks are not trusted, so git gets the run's image and no network. */
static int plan_script(const ch_host *host, const branch *item, const script_job *job,
                       ch_plan **plan, ch_error *err)
{
    CH_AUTO char *path = ch_format("%s/clone/%s", host->paths->data, job->script);
    CH_AUTO_STRBUF ch_strbuf script = {0};
    int found = ch_read_file(path, SCRIPT_LIMIT, &script, err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "%s is missing; install copilot_here again", path);
    const char *image = record_get(host, item, RECORD_IMAGE);
    if (host->new_plan(host, plan, err) < 0 || write_settings(host, item, *plan, err) < 0 ||
        share(host, *plan, "known", record_get(host, item, RECORD_KNOWN), err) < 0 ||
        share(host, *plan, "shared", job->shared, err) < 0 ||
        (image && CH_ADD(host, *plan, err, ch_image, .reference = image, .required = true) < 0) ||
        CH_ADD(host, *plan, err, ch_mount, .source = item->tree, .target = CLONE_IN_SANDBOX,
               .access = job->access) < 0 ||
        CH_ADD(host, *plan, err, ch_workdir, .path = CLONE_IN_SANDBOX) < 0)
        return -1;
    return CH_ADD(host, *plan, err, ch_command,
                  .argv = CH_LIST("timeout", "-s", "KILL", SCRIPT_SECONDS, "sh", "-c",
                                  ch_strbuf_text(&script), job->script, item->name, job->commit,
                                  CH_SANDBOX_SHARE));
}

/* Returns the script's exit code, or -1. For any code but 0, `err` says what went wrong. */
static int run_script(const ch_host *host, const branch *item, const script_job *job, ch_error *err)
{
    CH_AUTO_FD int errors = scratch_file(item, "", err);
    ch_plan *plan = NULL;
    ch_sandbox *sandbox = NULL;
    int code = 0;
    if (errors < 0 || plan_script(host, item, job, &plan, err) < 0 ||
        host->launch(host, plan, (const int[]){job->in, job->out, errors}, &sandbox, err) < 0 ||
        host->wait(host, sandbox, false, &code, err) < 0)
        return -1;
    char words[STDERR_LIMIT] = "";
    if (code == NOT_FOUND)
        (void)ch_fail(err, "the sandbox lacks git, sh or timeout; use an image that has them");
    else if (code && pread(errors, words, sizeof words - 1, 0) > 0)
        (void)ch_fail(err, "%s", ch_trim(words));
    else if (code)
        (void)ch_fail(err, "git ended with the code %d, or took over " SCRIPT_SECONDS " seconds",
                      code);
    return code;
}

/* ---- From the clone -------------------------------------------------------------------------- */

/* The words in collect.sh's report, and how each is described to the user. */
static const char *const kinds_of_work[][2] = {
    {"edits", "uncommitted changes"},
    {"stashes", "stashes"},
    {"commits", "commits on other branches"},
    {"modules", "commits in submodules"},
    {"worktrees", "other worktrees"},
    {"rebase", "an unfinished rebase"},
    {"lfs", "damaged Git LFS files in .git/lfs"},
};

static bool is_object_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return !text[digits] && (digits == 40 || digits == 64);
}

/* Reads the line that collect.sh starts with, and leaves the descriptor at the pack after it. */
static int read_report(int output, ch_strvec *words, ch_error *err)
{
    char line[REPORT_LIMIT] = "";
    char *end = pread(output, line, sizeof line - 1, 0) > 0 ? strchr(line, '\n') : NULL;
    if (end) {
        *end = '\0';
        ch_strvec_split(words, line, " ");
    }
    if (!end || !words->count || !is_object_id(words->items[0]) ||
        lseek(output, end + 1 - line, SEEK_SET) < 0)
        return ch_fail(err, "git's answer in the clone makes no sense");
    return 0;
}

static int record_kept(const branch *item, const ch_strvec *report, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec phrases = {0};
    for (size_t i = 0; i < CH_COUNT(kinds_of_work); i++)
        if (ch_list_has(ch_strvec_list(report), kinds_of_work[i][0]))
            ch_strvec_push(&phrases, kinds_of_work[i][1]);
    CH_AUTO char *text = ch_list_join(ch_strvec_list(&phrases), ", ");
    return record_set(item, RECORD_KEPT, text, err);
}

static const char *report_value(const ch_strvec *report, const char *prefix)
{
    CH_EACH_STRING (word, ch_strvec_list(report))
        if (ch_skip_prefix(word, prefix))
            return word + strlen(prefix);
    return NULL;
}

static void take_back_upstream(const ch_host *host, const branch *item, const ch_strvec *report)
{
    const char *name = report_value(report, "branch=");
    const char *pushed = report_value(report, "pushed=");
    ch_error err;
    if (name && git_is_branch_name(name) &&
        upstream_take_back(host, item, name, report->items[0],
                           pushed && is_object_id(pushed) ? pushed : NULL, &err) < 0)
        host->say(host, CH_LEVEL_WARNING, "the upstream of %s did not come back: %s", name,
                  err.message);
}

/* Returns the commit that the project is known to have as the branch's tip already, or "". */
static const char *settled_commit(const ch_host *host, const branch *item, const char *shared,
                                  bool last_time)
{
    const char *tip = record_get(host, item, RECORD_TIP);
    if (!tip || !strstr(shared, tip))
        return "";
    bool dropped =
        last_time && record_get(host, item, RECORD_TARGET) && !project_reaches(item, tip);
    return dropped ? "" : tip;
}

int exchange_collect(const ch_host *host, const branch *item, bool last_time, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf shared = {0};
    CH_AUTO_FD int output = scratch_file(item, "", err);
    if (output < 0 || project_shared_commits(host, item, &shared, err) < 0)
        return -1;
    if (record_get(host, item, RECORD_EARLIER) ||
        (!shared.length && record_get(host, item, RECORD_KNOWN)))
        return ch_fail(err, "it was made from an earlier repository at %s", item->repository);
    const script_job job = {.script = "collect.sh",
                            .commit =
                                settled_commit(host, item, ch_strbuf_text(&shared), last_time),
                            .shared = shared.data,
                            .access = CH_ACCESS_READ_ONLY,
                            .in = -1,
                            .out = output};
    int code = run_script(host, item, &job, err);
    if (code != 0)
        return code == NOT_FOUND ? EXCHANGE_NO_GIT : -1;
    CH_AUTO_STRVEC ch_strvec report = {0};
    if (read_report(output, &report, err) < 0)
        return -1;
    /* The LFS content is copied first, so that no branch ever has a pointer to missing content. */
    const char *tip = report.items[0];
    int has_damaged_lfs = lfs_receive(item, err);
    if (has_damaged_lfs < 0 ||
        (!ch_equal(tip, job.commit) && project_receive(host, item, output, tip, err) < 0))
        return -1;
    take_back_upstream(host, item, &report);
    if (has_damaged_lfs)
        ch_strvec_push(&report, "lfs");
    return record_kept(item, &report, err);
}

/* ---- To the clone ---------------------------------------------------------------------------- */

int exchange_prepare(const ch_host *host, const branch *item, ch_error *err)
{
    if (!record_get(host, item, RECORD_UNFILTERED))
        return 0;
    CH_AUTO_FD int paths = ch_open_below(item->folder, RECORD_UNFILTERED, O_RDONLY, 0, err);
    const script_job job = {.script = "smudge.sh",
                            .commit = "",
                            .access = CH_ACCESS_READ_WRITE,
                            .in = paths,
                            .out = -1};
    int code = paths < 0 ? -1 : run_script(host, item, &job, err);
    if (code != 0 && code != FILTER_FAILED && code != NOT_FOUND)
        return ch_fail_within(err, "cannot check out the files that have a filter");
    if (code != 0)
        host->say(host, CH_LEVEL_WARNING,
                  "a filter could not run, so the clone has its files as git stores them, such as "
                  "Git LFS pointers; use an image that has the filter's program. The cause: %.*s",
                  (int)strcspn(err->message, "\n"), err->message);
    return record_set(item, RECORD_UNFILTERED, NULL, err);
}

/* Writes a pack of the commit and its history, without what the clone is known to have. */
static int pack_for_clone(const ch_host *host, const branch *item, const char *commit, int pack,
                          ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf wanted = {0};
    ch_strbuf_printf(&wanted, "%s\n--not\n", commit);
    if (project_shared_commits(host, item, &wanted, err) < 0)
        return -1;
    CH_AUTO_FD int input = scratch_file(item, wanted.data, err);
    const git_command command = {.arguments = CH_LIST("pack-objects", "--quiet", "--revs",
                                                      "--stdout", "--missing=allow-any"),
                                 .git_dir = item->repository,
                                 .in = CH_FD(input),
                                 .out = CH_FD(pack)};
    if (input < 0 || git_run(&command, NULL, err) != 0)
        return -1;
    return lseek(pack, 0, SEEK_SET) < 0 ? ch_fail_errno(err, "cannot read a pack back") : 0;
}

int exchange_catch_up(const ch_host *host, const branch *item, const ch_strvec *refs, ch_error *err)
{
    const char *target = record_get(host, item, RECORD_TARGET);
    const char *known = record_get(host, item, RECORD_KNOWN);
    CH_AUTO char *commit = commit_of_branch(refs, target ? target : item->name);
    if (!commit || (known && strstr(known, commit)))
        return 0;
    CH_AUTO_FD int pack = scratch_file(item, "", err);
    if (pack < 0 || pack_for_clone(host, item, commit, pack, err) < 0 ||
        lfs_send(item, item->tree, host->keep(host, "%s\n", commit), err) < 0)
        return -1;
    const script_job job = {.script = "catch-up.sh",
                            .commit = commit,
                            .access = CH_ACCESS_READ_WRITE,
                            .in = pack,
                            .out = -1};
    if (run_script(host, item, &job, err) != 0)
        return -1;
    return record_tip(host, item, commit, err);
}
