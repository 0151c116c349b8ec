/* Finds the repositories in the writable mounts, and makes the files from which the host's git
 * could run a program read-only in each. */
#include "mount/git/git.h"

#include "common/git/carry.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    GIT_DIR_LIMIT = 200,
    CHILD_LIMIT = 32, /* repositories directly inside one mount */
};

typedef struct survey {
    const ch_host *host;
    ch_plan *plan;
    ch_error *err;
    ch_strvec work_trees;  /* a queue that grows while it is walked */
    ch_strvec common_dirs; /* a second such queue */
    ch_strvec git_dirs;    /* of the work trees that the sandbox sees */
} survey;

static void free_survey(survey *s)
{
    ch_strvec_free(&s->work_trees);
    ch_strvec_free(&s->common_dirs);
    ch_strvec_free(&s->git_dirs);
}

/* A list stops growing once it is past the limit, which protect_repositories() then refuses. */
static void note(ch_strvec *list, const char *path)
{
    if (path && list->count <= GIT_DIR_LIMIT && !ch_list_has(ch_strvec_list(list), path))
        ch_strvec_push(list, path);
}

static int protect_name(const survey *s, const char *folder, const char *name, if_missing missing)
{
    return protect_named(s->host, s->plan, folder, name, missing, s->err);
}

/* A sandbox can make a folder unreadable to hide a repository from this search, and then make it
 * readable again in the next run. */
static bool is_unreadable(const char *folder, int needed)
{
    struct stat status;
    return access(folder, needed) < 0 && lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == getuid();
}

static void note_submodules(survey *s, const git_repository *repository, const git_config *config)
{
    CH_AUTO_STRVEC ch_strvec git_dirs = {0};
    git_list_modules(repository->git_dir, &git_dirs);
    /* A sandbox can make a submodule's git dir look like a plain folder, so the config's list of
     * submodules counts too. */
    for (size_t i = 0; i < config->count; i++) {
        CH_AUTO char *name = git_config_subsection(config->items[i].key, "submodule", "url");
        CH_AUTO char *path = name ? ch_format("%s/modules/%s", repository->git_dir, name) : NULL;
        if (path && !strstr(name, "..") && (ch_exists(path) || errno == EACCES))
            ch_strvec_push(&git_dirs, path);
    }
    CH_EACH_STRING (git_dir, ch_strvec_list(&git_dirs)) {
        CH_AUTO char *work_tree = git_claimed_work_tree(git_dir);
        note(&s->common_dirs, git_dir);
        note(&s->work_trees, work_tree);
    }
}

/* Finds the submodules in .gitmodules, which also covers those with a .git folder of their own. */
static void note_declared_submodules(survey *s, const char *work_tree)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    GIT_AUTO_CONFIG git_config declared = {0};
    ch_error ignored;
    if (ch_read_below(work_tree, ".gitmodules", GIT_CONFIG_LIMIT, &text, &ignored) > 0)
        (void)git_config_parse(text.data, git_config_collect, &declared, &ignored);
    for (size_t i = 0; i < declared.count && s->work_trees.count <= GIT_DIR_LIMIT; i++) {
        CH_AUTO char *name = git_config_subsection(declared.items[i].key, "submodule", "path");
        CH_AUTO char *dot_git = ch_format("%s/%s/.git", work_tree, declared.items[i].value);
        CH_AUTO char *folder = ch_path_parent(dot_git);
        CH_AUTO char *real = name && ch_exists(dot_git) ? ch_path_resolve(folder) : NULL;
        if (real && ch_path_below(real, work_tree))
            note(&s->work_trees, real);
    }
}

/* Whether "commondir" can have a placeholder. With reftable it cannot: git then treats the
 * repository as a linked worktree, and fails to lock its refs. Git reads the ref format only from
 * the config file itself, never from an include. */
static bool can_hold_commondir(const git_repository *repository, const git_config *config)
{
    CH_AUTO char *own = ch_path_join(repository->git_dir, "config");
    CH_AUTO char *commondir = ch_path_join(repository->git_dir, "commondir");
    bool reftable = false;
    for (size_t i = 0; i < config->count; i++)
        if (ch_equal(config->items[i].key, "extensions.refstorage") &&
            ch_equal(config->items[i].origin, own))
            reftable = ch_skip_prefix(config->items[i].value, "reftable");
    return !reftable || ch_exists(commondir);
}

static int protect_git_dir(survey *s, const git_repository *repository)
{
    const char *git_dir = repository->git_dir;
    bool linked = !ch_equal(git_dir, repository->common_dir);
    CH_AUTO char *hooks = ch_path_join(git_dir, "hooks");
    GIT_AUTO_CONFIG git_config config = {0};
    ch_error fault; /* if the config cannot be read, the whole git dir becomes read-only */
    bool readable = git_config_load(&config, s->host->paths->home, repository, &fault) == 0;
    if_missing commondir =
        can_hold_commondir(repository, &config) ? MISSING_FILL : MISSING_KEEP_OUT;
    if (protect_name(s, git_dir, "commondir", commondir) < 0)
        return -1;
    CH_EACH_STRING (name, CH_LIST("config.worktree", linked ? "gitdir" : "config"))
        if (protect_name(s, git_dir, name, MISSING_FILL) < 0)
            return -1;
    CH_EACH_STRING (name, GIT_REMOTE_FOLDERS)
        if (!linked && protect_name(s, git_dir, name, MISSING_KEEP_OUT) < 0)
            return -1;
    if ((!linked && protect_hooks(s->host, s->plan, hooks, s->err) < 0) ||
        (!readable && protect_name(s, git_dir, git_dir, MISSING_IGNORE) < 0))
        return -1;
    git_require_filters(&config, &((git_state *)s->host->state)->required_filters);
    note_submodules(s, repository, &config);
    return protect_config(s->host, s->plan, &config,
                          repository->work_tree ? repository->work_tree : git_dir, s->err);
}

/* The files ".git" and "gitdir", which connect a work tree and its git dir, hold host paths. If one
 * would not lead to `leads_to` in the sandbox, the sandbox gets a corrected version. */
static int translate(const survey *s, const char *folder, const char *name, const char *prefix,
                     const char *leads_to)
{
    CH_AUTO char *line = git_read_line(folder, name);
    CH_AUTO char *path = ch_path_join(folder, name);
    CH_AUTO char *target = path_in_sandbox(s->host, s->plan, path);
    const char *written = line ? ch_skip_prefix(line, prefix) : NULL;
    if (!written || !target)
        return 0;
    CH_AUTO char *seen_folder = ch_path_parent(target);
    CH_AUTO char *whole = ch_path_expand(written, CH_SANDBOX_HOME, seen_folder);
    CH_AUTO char *followed = ch_path_normalise(whole);
    CH_AUTO char *text = ch_format("%s%s\n", prefix, leads_to);
    return ch_equal(followed, leads_to)
               ? 0
               : replace_with_text(s->host, s->plan, path, target, text, s->err);
}

static int translate_pointers(survey *s, const git_repository *repository)
{
    CH_AUTO char *work_tree = path_in_sandbox(s->host, s->plan, repository->work_tree);
    CH_AUTO char *git_dir = path_in_sandbox(s->host, s->plan, repository->git_dir);
    if (!work_tree || !git_dir)
        return 0;
    note(&s->git_dirs, repository->git_dir);
    CH_AUTO char *dot_git = ch_path_join(work_tree, ".git");
    if (translate(s, repository->work_tree, ".git", "gitdir: ", git_dir) < 0)
        return -1;
    return translate(s, repository->git_dir, "gitdir", "", dot_git);
}

/* If .git is missing or made to look broken, git takes a folder with a HEAD for a repository. */
static int keep_from_becoming_a_repository(const survey *s, const char *folder, const char *git_dir)
{
    CH_AUTO char *head = ch_path_join(folder, "HEAD");
    CH_AUTO char *true_head = ch_path_join(git_dir, "HEAD");
    if (git_could_be_head(head) && (sandbox_can_change(s->host, s->plan, head) ||
                                    sandbox_can_change(s->host, s->plan, true_head)))
        return ch_fail(s->err,
                       "with %s, the sandbox could make your git take that folder for a "
                       "repository, and run programs from it; rename the file, or use --branch",
                       head);
    return protect_name(s, folder, head, MISSING_KEEP_OUT);
}

/* The user's next git command starts in the current folder, so no repository may appear there. */
static int protect_subfolder(const survey *s, const git_repository *repository)
{
    const char *current = s->host->paths->current;
    if (!repository->work_tree || ch_equal(repository->work_tree, current) ||
        git_is_common_dir(current))
        return 0;
    return protect_name(s, current, ".git", MISSING_KEEP_OUT) < 0
               ? -1
               : keep_from_becoming_a_repository(s, current, current);
}

/* Protects a repository that git_repository_open() refused. The host's git may still accept it, now
 * or after a repair, and would then obey its config. */
static int protect_broken(const survey *s, char *work_tree, char *git_dir)
{
    git_repository repository = {.work_tree = work_tree, .git_dir = git_dir, .common_dir = git_dir};
    GIT_AUTO_CONFIG git_config config = {0};
    ch_error ignored;
    (void)git_config_load(&config, s->host->paths->home, &repository, &ignored);
    if (protect_name(s, work_tree, git_dir, MISSING_KEEP_OUT) < 0)
        return -1;
    return protect_config(s->host, s->plan, &config, work_tree, s->err);
}

/* A worktree that lies in a writable mount, at any depth, is one that the sandbox may work in. */
static void note_open_worktrees(survey *s, const char *common_dir)
{
    CH_AUTO_STRVEC ch_strvec git_dirs = {0};
    git_list_worktrees(common_dir, &git_dirs);
    CH_EACH_STRING (git_dir, ch_strvec_list(&git_dirs)) {
        CH_AUTO char *work_tree = git_claimed_work_tree(git_dir);
        if (work_tree && sandbox_can_change(s->host, s->plan, work_tree))
            note(&s->work_trees, work_tree);
    }
}

static int protect_work_tree(survey *s, char *work_tree, bool protect)
{
    GIT_AUTO_REPOSITORY git_repository repository = {0};
    ch_error fault;
    int found = git_repository_open(work_tree, &repository, &fault);
    if (found > 0 && translate_pointers(s, &repository) < 0)
        return -1;
    if (!protect)
        return 0;
    CH_AUTO char *dot_git = ch_path_join(work_tree, ".git");
    if (!found) /* it may be in an unreadable folder, which then becomes read-only */
        return !ch_exists(dot_git) && errno == EACCES
                   ? protect_name(s, work_tree, ".git", MISSING_IGNORE)
                   : 0;
    CH_AUTO char *real = resolve_and_watch(s->host, s->plan, dot_git);
    if ((found < 0 || !ch_is_folder(real)) &&
        protect_name(s, work_tree, real, MISSING_KEEP_OUT) < 0)
        return -1;
    if (keep_from_becoming_a_repository(s, work_tree, real) < 0)
        return -1;
    if (found < 0) {
        CH_AUTO char *pointed = git_pointer_target(work_tree);
        return protect_broken(s, work_tree, pointed ? pointed : real);
    }
    note(&s->common_dirs, repository.common_dir);
    note(&s->git_dirs,
         ch_equal(repository.git_dir, repository.common_dir) ? repository.git_dir : NULL);
    note_declared_submodules(s, work_tree);
    if (ch_equal(repository.git_dir, repository.common_dir))
        note_open_worktrees(s, repository.common_dir);
    return protect_git_dir(s, &repository);
}

static int protect_common_dir(survey *s, char *folder)
{
    git_repository bare = {.git_dir = folder, .common_dir = folder};
    return ch_list_has(ch_strvec_list(&s->git_dirs), folder) ? 0 : protect_git_dir(s, &bare);
}

/* Makes the other worktrees' git dirs read-only. Those worktrees look missing from inside the
 * sandbox, so git there would prune them. */
static int protect_other_worktrees(const survey *s, const char *common_dir)
{
    CH_AUTO char *folder = ch_path_join(common_dir, "worktrees");
    if (access(folder, R_OK | X_OK) < 0)
        return errno == ENOENT ? 0 : protect_name(s, common_dir, folder, MISSING_IGNORE);
    CH_AUTO_STRVEC ch_strvec git_dirs = {0};
    git_list_worktrees(common_dir, &git_dirs);
    CH_EACH_STRING (git_dir, ch_strvec_list(&git_dirs)) {
        if (ch_list_has(ch_strvec_list(&s->git_dirs), git_dir))
            continue;
        CH_AUTO char *work_tree = git_claimed_work_tree(git_dir);
        if (protect_name(s, git_dir, git_dir, MISSING_IGNORE) < 0 ||
            (work_tree && protect_name(s, work_tree, ".git", MISSING_IGNORE) < 0))
            return -1;
    }
    return 0;
}

static void note_children(survey *s, const char *folder)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    (void)ch_list_folder(folder, &names, &ignored);
    int count = 0;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *child = ch_path_join(folder, name);
        CH_AUTO char *dot_git = ch_path_join(child, ".git");
        CH_AUTO char *real = ch_exists(dot_git) || (errno == EACCES && is_unreadable(child, X_OK))
                                 ? ch_path_resolve(child)
                                 : NULL;
        if (ch_equal(real, child) && ++count <= CHILD_LIMIT)
            note(&s->work_trees, child);
    }
    if (count > CHILD_LIMIT)
        s->host->say(s->host, CH_LEVEL_WARNING,
                     "%s holds %d repositories, and only the hooks and config of the first %d are "
                     "protected; start in one of them",
                     folder, count, CHILD_LIMIT);
}

static void note_mount(survey *s, const ch_mount *mount)
{
    CH_AUTO char *dot_git = ch_path_join(mount->source, ".git");
    if (ch_exists(dot_git))
        note(&s->work_trees, mount->source);
    if (mount->access != CH_ACCESS_READ_WRITE || ch_equal(mount->entry.role, TREE_ROLE_REPOSITORY))
        return;
    if (git_is_common_dir(mount->source))
        note(&s->common_dirs, mount->source);
    note_children(s, mount->source);
}

static int protect_repositories(survey *s, bool protect)
{
    for (size_t trees = 0, commons = 0;
         trees < s->work_trees.count || commons < s->common_dirs.count;) {
        if (s->work_trees.count > GIT_DIR_LIMIT || s->common_dirs.count > GIT_DIR_LIMIT)
            return ch_fail(s->err,
                           "the mounts hold more than %d repositories and submodules to protect; "
                           "use --branch, or set git.protect = false",
                           GIT_DIR_LIMIT);
        if (trees < s->work_trees.count) {
            if (protect_work_tree(s, s->work_trees.items[trees++], protect) < 0)
                return -1;
        } else if (protect_common_dir(s, s->common_dirs.items[commons++]) < 0) {
            return -1;
        }
    }
    CH_EACH_STRING (common_dir, ch_strvec_list(&s->common_dirs))
        if (protect_other_worktrees(s, common_dir) < 0)
            return -1;
    return 0;
}

int protect_plan(const ch_host *host, ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    CH_CLEANUP(free_survey) survey s = {.host = host, .plan = plan, .err = err};
    bool protect = ch_setting_on(host, "git.protect");
    note(&s.work_trees, state->repository.work_tree);
    CH_EACH (ch_mount, mount, host, plan) {
        if (!tree_is_live(mount))
            continue;
        if (protect && mount->access == CH_ACCESS_READ_WRITE &&
            is_unreadable(mount->source, R_OK | X_OK))
            return ch_fail(err, "%s cannot be searched for repositories; run `chmod u+rx` on it",
                           mount->source);
        note_mount(&s, mount);
        if (protect_name(&s, mount->source, ".copilot_here", MISSING_IGNORE) < 0)
            return -1;
    }
    if (!protect)
        ch_strvec_free(&s.common_dirs);
    if (protect_name(&s, "/", host->paths->local, MISSING_IGNORE) < 0 ||
        protect_repositories(&s, protect) < 0 ||
        (protect && protect_subfolder(&s, &state->repository) < 0))
        return -1;
    if (protect && !state->repository.work_tree &&
        protect_config(host, plan, &state->config, "/", err) < 0)
        return -1;
    ch_strvec_free(&state->common_dirs);
    ch_strvec_extend(&state->common_dirs, ch_strvec_list(&s.common_dirs));
    if (!protect && state->repository.common_dir)
        note(&state->common_dirs, state->repository.common_dir);
    CH_EACH (ch_mount, mount, host, plan)
        state->protected_config |=
            ch_equal(mount->entry.role, CH_ROLE_COVER) && ch_has_suffix(mount->target, "/config");
    if (!state->protected_config)
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "Git's hooks are read-only. Only safe changes to .git/config, such as an "
                          "upstream, are kept.");
}
