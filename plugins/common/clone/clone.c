#include "common/clone/clone.h"

#include "common/clone/project.h"
#include "common/git/command.h"
#include "common/git/config.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    SHA256_DIGITS = 64,
    COPY_LIMIT = 16 << 20
};

/* A clone in the making. */
typedef struct draft {
    const branch *item;
    const char *tree;
    const char *git_dir;
    const char *start;
    const char *const *env;
} draft;

static git_command in_draft(const draft *clone, const char *const *arguments)
{
    return (git_command){.arguments = arguments,
                         .git_dir = clone->git_dir,
                         .work_tree = clone->tree,
                         .own = true,
                         .env = clone->env};
}

static int run_in_draft(const draft *clone, const char *const *arguments, ch_error *err)
{
    const git_command command = in_draft(clone, arguments);
    return git_run(&command, NULL, err) == 0 ? 0 : -1;
}

static int find_start(const branch *item, const git_repository *project, const ch_strvec *refs,
                      char **start, ch_error *err)
{
    const char *clash = clashing_branch(refs, item->name);
    if (clash)
        return ch_fail(err, "git cannot have it beside the branch %s; choose another name", clash);
    *start = commit_of_branch(refs, item->name);
    if (*start)
        return 0;
    const git_command command = {.arguments =
                                     CH_LIST("rev-parse", "--verify", "--quiet", "HEAD^{commit}"),
                                 .git_dir = project->git_dir};
    CH_AUTO_STRBUF ch_strbuf head = {0};
    int code = git_run(&command, &head, err);
    if (code == 1)
        return ch_fail(err, "nothing is committed in %s yet; make a first commit",
                       project->work_tree);
    *start = ch_trim(ch_strbuf_take(&head));
    return code == 0 ? 0 : -1;
}

static int make_repository(const draft *clone, const ch_strvec *refs, ch_error *err)
{
    const git_command init = {.arguments =
                                  CH_LIST("init", "--quiet", "--template=", "--initial-branch",
                                          clone->item->name, "--object-format",
                                          strlen(clone->start) == SHA256_DIGITS ? "sha256" : "sha1",
                                          clone->tree),
                              .env = CH_LIST("GIT_DEFAULT_REF_FORMAT=files")};
    if (git_run(&init, NULL, err) != 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf packed = {0};
    CH_EACH_STRING (line, ch_strvec_list(refs))
        ch_strbuf_printf(&packed, "%s\n", line);
    if (ch_write_below(clone->git_dir, "packed-refs", ch_strbuf_text(&packed), packed.length, 0644,
                       false, err) < 0)
        return -1;
    CH_EACH_STRING (name, CH_LIST("shallow", "info/exclude")) {
        CH_AUTO_STRBUF ch_strbuf text = {0};
        ch_error linked;
        if (ch_read_below(clone->item->repository, name, COPY_LIMIT, &text, &linked) > 0 &&
            ch_write_below(clone->git_dir, name, ch_strbuf_text(&text), text.length, 0644, false,
                           err) < 0)
            return -1;
    }
    return 0;
}

/* Of all the project's settings, only where origin is carries over. */
static int copy_origin(const ch_host *host, const draft *clone, const git_repository *project,
                       ch_error *err)
{
    GIT_AUTO_CONFIG git_config config = {0};
    if (git_config_load(&config, host->paths->home, project, err) < 0)
        return -1;
    const char *url = git_config_get(&config, "remote.origin.url");
    if (!url)
        return 0;
    if (run_in_draft(clone, CH_LIST("config", "--", "remote.origin.url", url), err) < 0)
        return -1;
    return run_in_draft(
        clone, CH_LIST("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"),
        err);
}

/* Copies the history and checks it out, both at once. A partial clone's gaps stay gaps. */
static int fill(const draft *clone, const char *known, ch_error *err)
{
    CH_AUTO char *pack = ch_path_join(clone->git_dir, "objects/pack/pack");
    CH_AUTO_FD int tips = scratch_file(clone->item, known, err);
    if (tips < 0)
        return -1;
    git_command copy = in_draft(clone, CH_LIST("pack-objects", "--quiet", "--revs", "--window=0",
                                               "--delta-base-offset", "--missing=allow-any", pack));
    copy.in = CH_FD(tips);
    ch_job copying = {0};
    if (git_start(&copying, &copy, err) < 0)
        return -1;
    if (run_in_draft(clone, CH_LIST("reset", "--quiet", "--hard", clone->start, "--"), err) < 0) {
        ch_job_cancel(&copying);
        return -1;
    }
    return ch_job_finish(&copying, 0, NULL, err) == 0 ? 0 : -1;
}

/* Lets git read the project's objects, and nothing else of the project. The quotes are C's. */
static char *borrowing_variable(const branch *item)
{
    ch_strbuf text = {0};
    ch_strbuf_puts(&text, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
    for (const char *at = item->repository; *at; at++)
        ch_strbuf_printf(&text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    ch_strbuf_puts(&text, "/objects\"");
    return ch_strbuf_take(&text);
}

static int start_records(const branch *item, const char *start, const char *known, ch_error *err)
{
    const char *const records[][2] = {
        {RECORD_NAME, item->name}, {RECORD_REPOSITORY, item->repository},
        {RECORD_KNOWN, known},     {RECORD_TIP, start},
        {RECORD_TARGET, NULL},     {RECORD_KEPT, NULL},
    };
    for (size_t i = 0; i < CH_COUNT(records); i++)
        if (record_set(item, records[i][0], records[i][1], err) < 0)
            return -1;
    return 0;
}

int clone_make(const ch_host *host, const branch *item, const git_repository *project,
               const ch_strvec *refs, ch_error *err)
{
    CH_AUTO char *start = NULL;
    if (find_start(item, project, refs, &start, err) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf known = {0};
    ch_strbuf_printf(&known, "%s\n", start);
    CH_EACH_STRING (line, ch_strvec_list(refs))
        ch_strbuf_printf(&known, "%.*s\n", (int)strcspn(line, " "), line);

    /* A killed run's git may still be writing to its own draft, so each has its own name. */
    const char *tree = host->keep(host, "%s/scratch/%ld", item->folder, (long)getpid());
    CH_AUTO char *borrowing = borrowing_variable(item);
    const draft clone = {.item = item,
                         .tree = tree,
                         .git_dir = host->keep(host, "%s/.git", tree),
                         .start = start,
                         .env =
                             CH_LIST(borrowing, "GIT_CONFIG_COUNT=1",
                                     "GIT_CONFIG_KEY_0=checkout.workers", "GIT_CONFIG_VALUE_0=0")};
    if (ch_remove_tree(tree, err) < 0 || ch_make_folders(tree, 0700, err) < 0 ||
        start_records(item, start, known.data, err) < 0 || make_repository(&clone, refs, err) < 0 ||
        copy_origin(host, &clone, project, err) < 0 || fill(&clone, known.data, err) < 0)
        return -1;
    if (rename(tree, item->tree) < 0)
        return ch_fail_errno(err, "cannot make %s", item->tree);
    return 0;
}
