#include "common/clone/draft.h"
#include "common/clone/lfs.h"
#include "common/clone/project.h"
#include "common/git/carry.h"
#include "common/git/effective.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    SHA256_DIGITS = 64
};

git_command draft_command(const draft *clone, const char *const *arguments)
{
    return (git_command){.arguments = arguments,
                         .git_dir = clone->git_dir,
                         .work_tree = clone->tree,
                         .own = true,
                         .env = clone->env};
}

int draft_run(const draft *clone, const char *const *arguments, const ch_strbuf *input,
              ch_strbuf *output, ch_error *err)
{
    git_command command = draft_command(clone, arguments);
    CH_AUTO_FD int in = input ? scratch_file(clone->item, "", err) : -1;
    if (input &&
        (in < 0 || ch_write_all(in, input->data, input->length) < 0 || lseek(in, 0, SEEK_SET) < 0))
        return ch_fail_errno(err, "cannot write in %s", clone->item->folder);
    command.in = CH_FD(in);
    return git_run(&command, output, err) == 0 ? 0 : -1;
}

static int find_head(const git_repository *project, char **commit, ch_error *err)
{
    const git_command command = {.arguments =
                                     CH_LIST("rev-parse", "--verify", "--quiet", "HEAD^{commit}"),
                                 .git_dir = project->git_dir};
    CH_AUTO_STRBUF ch_strbuf head = {0};
    int code = git_run(&command, &head, err);
    if (code == 1)
        return ch_fail(err, "nothing is committed in %s yet; make a first commit",
                       project->work_tree);
    *commit = ch_trim(ch_strbuf_take(&head));
    return code == 0 ? 0 : -1;
}

static int find_start(const branch *item, const git_repository *project, const ch_strvec *refs,
                      bool with_changes, char **start, ch_error *err)
{
    const char *clash = clashing_branch(refs, item->name);
    if (clash)
        return ch_fail(err, "git cannot have it beside the branch %s; choose another name", clash);
    *start = commit_of_branch(refs, item->name);
    if (!*start)
        return find_head(project, start, err);
    CH_AUTO char *head = NULL;
    if (with_changes && find_head(project, &head, err) < 0)
        return -1;
    if (with_changes && !ch_equal(head, *start))
        return ch_fail(err, "your changes are made on another commit than that branch's; choose a "
                            "new name, or leave out --with-changes");
    return 0;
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
    return settings_for_checkout(clone, err);
}

static int check_out(const draft *clone, ch_error *err)
{
    if (draft_run(clone,
                  clone->options->no_files
                      ? CH_LIST("read-tree", clone->start)
                      : CH_LIST("reset", "--quiet", "--hard", clone->start, "--"),
                  NULL, NULL, err) < 0)
        return git_config_on(clone->config, "remote.origin.promisor")
                   ? ch_fail_adding(err,
                                    "\nThis is a partial clone, which may lack files of %.12s; "
                                    "check that commit out once, so that git fetches them",
                                    clone->start)
                   : -1;
    if (!clone->options->no_files)
        return 0;
    return draft_run(clone, CH_LIST("update-ref", "HEAD", clone->start), NULL, NULL, err);
}

/* Copies the history and checks out the files, in parallel. Objects that a partial clone has not
 * fetched stay missing. */
static int copy_history(const draft *clone, const char *wanted, ch_error *err)
{
    CH_AUTO char *pack = ch_path_join(clone->git_dir, "objects/pack/pack");
    CH_AUTO_FD int tips = scratch_file(clone->item, wanted, err);
    if (tips < 0)
        return -1;
    git_command copy =
        draft_command(clone, CH_LIST("pack-objects", "--quiet", "--revs", "--window=0",
                                     "--delta-base-offset", "--missing=allow-any", pack));
    copy.in = CH_FD(tips);
    ch_job copying = {0};
    if (git_start(&copying, &copy, err) < 0)
        return -1;
    if (check_out(clone, err) < 0) {
        ch_job_cancel(&copying);
        return -1;
    }
    return ch_job_finish(&copying, 0, NULL, err) == 0 ? 0 : -1;
}

/* Returns the variable that lets git read the project's objects, and nothing else of the project.
 * The path is quoted like a C string, as git expects. */
static char *alternates_variable(const branch *item)
{
    ch_strbuf text = {0};
    ch_strbuf_puts(&text, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
    for (const char *at = item->repository; *at; at++)
        ch_strbuf_printf(&text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    ch_strbuf_puts(&text, "/objects\"");
    return ch_strbuf_take(&text);
}

/* Builds git's environment. It passes only the settings that decide how a file is checked out or
 * ignored, none of which runs a program. */
static void list_variables(const ch_host *host, const branch *item, const git_repository *project,
                           const git_config *config, ch_strvec *env)
{
    const char *xdg = ch_getenv("XDG_CONFIG_HOME");
    const char *folder = xdg ? xdg : host->keep(host, "%s/.config", host->paths->home);
    const char *const settings[][2] = {
        {"checkout.workers", "0"},
        {"core.autocrlf", NULL},
        {"core.eol", NULL},
        {"core.attributesfile", host->keep(host, "%s/git/attributes", folder)},
        {"core.excludesfile", host->keep(host, "%s/git/ignore", folder)},
    };
    size_t count = 0;
    for (size_t i = 0; i < CH_COUNT(settings); i++) {
        /* The first setting is always ours. For the others, the table has only the default. */
        const char *value = i ? git_config_get(config, settings[i][0]) : NULL;
        value = value ? value : settings[i][1];
        if (!value)
            continue;
        CH_AUTO char *path = ch_has_suffix(settings[i][0], "file")
                                 ? ch_path_expand(value, host->paths->home, project->work_tree)
                                 : NULL;
        struct stat status;
        if (path && (stat(path, &status) < 0 || !S_ISREG(status.st_mode)))
            continue;
        ch_strvec_pushf(env, "GIT_CONFIG_KEY_%zu=%s", count, settings[i][0]);
        ch_strvec_pushf(env, "GIT_CONFIG_VALUE_%zu=%s", count++, path ? path : value);
    }
    ch_strvec_pushf(env, "GIT_CONFIG_COUNT=%zu", count);
    ch_strvec_adopt(env, alternates_variable(item));
}

static int start_records(const draft *clone, const char *known, ch_error *err)
{
    const branch *item = clone->item;
    const char *const records[][2] = {
        {RECORD_NAME, item->name},
        {RECORD_REPOSITORY, item->repository},
        {RECORD_KNOWN, known},
        {RECORD_TIP, clone->start},
        {RECORD_TARGET, NULL},
        {RECORD_KEPT, NULL},
        {RECORD_PUSHED, NULL},
        {RECORD_UNFILTERED, NULL},
        {RECORD_WITH_CHANGES, clone->options->with_changes ? "yes" : NULL},
    };
    for (size_t i = 0; i < CH_COUNT(records); i++)
        if (record_set(item, records[i][0], records[i][1], err) < 0)
            return -1;
    return 0;
}

/* No filter may run on the host, so this lists the files that have one. exchange_prepare() later
 * checks them out again in a sandbox. */
static int record_unfiltered(const draft *clone, const changes *copied, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec filters = {0};
    CH_AUTO_STRBUF ch_strbuf listing = {0}, paths = {0};
    git_list_filters(clone->config, &filters);
    if (!filters.count || clone->options->no_files)
        return 0;
    if (draft_run(clone, CH_LIST("ls-files", "-z", "-t", "--", ".", ":(exclude,attr:!filter)"),
                  NULL, &listing, err) < 0)
        return -1;
    for (size_t at = 0; at < listing.length; at += strlen(listing.data + at) + 1) {
        /* files outside a sparse checkout have the tag S */
        const char *path = ch_skip_prefix(listing.data + at, "H ");
        if (path && !changes_include(copied, path))
            ch_strbuf_add(&paths, path, strlen(path) + 1);
    }
    return ch_write_below(clone->item->folder, RECORD_UNFILTERED, ch_strbuf_text(&paths),
                          paths.length, 0600, false, err);
}

static int fill(const draft *clone, const char *known, const char *branches, ch_error *err)
{
    CH_CLEANUP(changes_free) changes work = {0};
    if (clone->options->with_changes && changes_find(clone, &work, err) < 0)
        return -1;
    CH_AUTO char *wanted = ch_format("%s%s", known, ch_strbuf_text(&work.objects));
    CH_AUTO char *with_content = ch_format("%s%s", branches, ch_strbuf_text(&work.objects));
    if (copy_history(clone, wanted, err) < 0 ||
        (work.entries.length && draft_run(clone, CH_LIST("update-index", "-z", "--index-info"),
                                          &work.entries, NULL, err) < 0) ||
        record_unfiltered(clone, &work, err) < 0)
        return -1;
    /* From here on the clone holds the project's files and settings, so git must not run in it. */
    if (changes_copy_files(clone, &work, err) < 0 || settings_for_sandbox(clone, err) < 0)
        return -1;
    return draft_hides(clone, clone->item->repository, "lfs/objects")
               ? 0
               : lfs_send(clone->item, clone->tree, with_content, err);
}

int clone_make(const ch_host *host, const branch *item, const git_repository *project,
               const ch_strvec *refs, const clone_options *options, ch_error *err)
{
    CH_AUTO char *start = NULL;
    GIT_AUTO_CONFIG git_config config = {0};
    if (find_start(item, project, refs, options->with_changes, &start, err) < 0 ||
        git_effective_load(&config, host->paths->home, project, err) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf known = {0}, branches = {0};
    ch_strbuf_printf(&known, "%s\n", start);
    ch_strbuf_printf(&branches, "%s\n", start);
    CH_EACH_STRING (line, ch_strvec_list(refs)) {
        int digits = (int)strcspn(line, " ");
        ch_strbuf_printf(&known, "%.*s\n", digits, line);
        if (ch_skip_prefix(line + digits, " refs/heads/"))
            ch_strbuf_printf(&branches, "%.*s\n", digits, line);
    }

    /* Each run has its own draft folder, since a killed run's git may still be writing to its
     * own. */
    const char *tree = host->keep(host, "%s/scratch/%ld", item->folder, (long)getpid());
    CH_AUTO_STRVEC ch_strvec env = {0};
    list_variables(host, item, project, &config, &env);
    const draft clone = {.host = host,
                         .item = item,
                         .project = project,
                         .config = &config,
                         .options = options,
                         .tree = tree,
                         .git_dir = host->keep(host, "%s/.git", tree),
                         .start = start,
                         .env = ch_strvec_list(&env)};
    if (ch_remove_tree(tree, err) < 0 || ch_make_folders(tree, 0700, err) < 0 ||
        start_records(&clone, known.data, err) < 0 || make_repository(&clone, refs, err) < 0 ||
        fill(&clone, known.data, branches.data, err) < 0)
        return -1;
    if (rename(tree, item->tree) < 0)
        return ch_fail_errno(err, "cannot make %s", item->tree);
    return 0;
}
