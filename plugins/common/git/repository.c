#include "common/git/repository.h"

#include "common/git/config.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    LINE_LIMIT = 8192,
    MODULE_NAME_DEPTH = 16,
    SHORTEST_ID = 40, /* hexadecimal digits of an object's name */
};

char *git_read_line(const char *folder, const char *name)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    if (ch_read_below(folder, name, LINE_LIMIT, &text, &ignored) <= 0)
        return NULL;
    return ch_copy_n(text.data, strcspn(text.data, "\r\n"));
}

static char *resolve_from(const char *base, const char *path)
{
    CH_AUTO char *whole = path[0] == '/' ? ch_copy(path) : ch_path_join(base, path);
    return ch_path_resolve(whole);
}

/* Where a file that holds a path after `prefix` leads, or NULL. */
static char *follow(const char *folder, const char *name, const char *prefix)
{
    CH_AUTO char *line = git_read_line(folder, name);
    const char *path = line ? ch_skip_prefix(line, prefix) : NULL;
    return path && *path ? resolve_from(folder, path) : NULL;
}

char *git_pointer_target(const char *work_tree)
{
    return follow(work_tree, ".git", "gitdir: ");
}

static bool holds(const char *folder, const char *name)
{
    CH_AUTO char *path = ch_path_join(folder, name);
    return ch_exists(path); /* callers read errno after this */
}

bool git_is_common_dir(const char *folder)
{
    return holds(folder, "HEAD") && holds(folder, "objects") && holds(folder, "refs");
}

bool git_could_be_head(const char *path)
{
    char start[SHORTEST_ID + 1] = "";
    CH_AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT && ch_exists(path);
    if (read(fd, start, SHORTEST_ID) < 0)
        return errno != EISDIR;
    return ch_skip_prefix(start, "ref:") || strspn(start, "0123456789abcdefABCDEF") == SHORTEST_ID;
}

char *git_current_branch(const char *git_dir)
{
    CH_AUTO char *head = git_read_line(git_dir, "HEAD");
    return head ? ch_copy(ch_skip_prefix(head, "ref: refs/heads/")) : NULL;
}

char *git_claimed_work_tree(const char *git_dir)
{
    CH_AUTO char *pointer = git_read_line(git_dir, "gitdir");
    if (pointer && ch_has_suffix(pointer, "/.git")) {
        pointer[strlen(pointer) - strlen(".git")] = '\0';
        return resolve_from(git_dir, pointer);
    }
    GIT_AUTO_CONFIG git_config config = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    /* Sparse checkouts move the setting to the second file. Git follows no include for it. */
    CH_EACH_STRING (name, CH_LIST("config", "config.worktree")) {
        ch_strbuf_truncate(&text, 0);
        if (ch_read_below(git_dir, name, GIT_CONFIG_LIMIT, &text, &ignored) > 0)
            (void)git_config_parse(text.data, git_config_collect, &config, &ignored);
    }
    const char *path = git_config_get(&config, "core.worktree");
    return path ? resolve_from(git_dir, path) : NULL;
}

static int check_pointers(const git_repository *found, ch_error *err)
{
    if (!git_is_common_dir(found->common_dir) || !holds(found->git_dir, "HEAD"))
        return ch_fail(err, "%s/.git leads to %s, which is no repository", found->work_tree,
                       found->common_dir);
    bool inside = ch_path_below(found->git_dir, found->work_tree);
    if (!ch_equal(found->git_dir, found->common_dir)) {
        CH_AUTO char *holder = ch_path_parent(found->git_dir);
        CH_AUTO char *expected = ch_path_join(found->common_dir, "worktrees");
        if (!ch_equal(holder, expected) ||
            (inside && !ch_path_below(found->common_dir, found->work_tree)))
            return ch_fail(err,
                           "%s/commondir leads to %s, of which this is no worktree; "
                           "remove that file",
                           found->git_dir, found->common_dir);
    }
    CH_AUTO char *claimed = inside ? NULL : git_claimed_work_tree(found->git_dir);
    if (!inside && !ch_equal(claimed, found->work_tree))
        return ch_fail(err,
                       "%s/.git leads to %s, which does not point back; if it belongs to this "
                       "folder, run `git worktree repair` or set core.worktree there",
                       found->work_tree, found->git_dir);
    return 0;
}

int git_repository_open(const char *work_tree, git_repository *repository, ch_error *err)
{
    CH_AUTO char *dot_git = ch_path_join(work_tree, ".git");
    if (!ch_exists(dot_git))
        return 0;
    GIT_AUTO_REPOSITORY git_repository found = {.work_tree = ch_copy(work_tree)};
    if (ch_is_folder(dot_git)) {
        /* A .git with only one of these two still counts. A sandbox could have removed the other,
         * so that the next run would not protect it. */
        if (!holds(dot_git, "HEAD") && !holds(dot_git, "config") && errno == ENOENT)
            return 0;
        found.git_dir = ch_path_resolve(dot_git);
    } else if (!(found.git_dir = git_pointer_target(work_tree))) {
        return ch_fail(err, "%s is neither a repository nor a pointer to one; remove it", dot_git);
    }
    found.common_dir = holds(found.git_dir, "commondir") ? follow(found.git_dir, "commondir", "")
                                                         : ch_copy(found.git_dir);
    if (!found.common_dir)
        return ch_fail(err, "%s/commondir holds no path; remove that file", found.git_dir);
    if (check_pointers(&found, err) < 0)
        return -1;
    *repository = found;
    found = (git_repository){0};
    return 1;
}

int git_repository_find(const char *folder, git_repository *repository, ch_error *err)
{
    for (char *at = ch_copy(folder);;) {
        CH_AUTO char *here = at;
        int found = git_repository_open(here, repository, err);
        if (found || ch_equal(here, "/"))
            return found;
        at = ch_path_parent(here);
    }
}

void git_repository_free(git_repository *repository)
{
    free(repository->work_tree);
    free(repository->git_dir);
    free(repository->common_dir);
    *repository = (git_repository){0};
}

void git_list_worktrees(const char *common_dir, ch_strvec *git_dirs)
{
    CH_AUTO char *folder = ch_path_join(common_dir, "worktrees");
    ch_list_real_folders(folder, git_dirs);
}

void git_list_modules(const char *git_dir, ch_strvec *git_dirs)
{
    /* A submodule's name may hold slashes, so each round looks one folder deeper. */
    CH_AUTO_STRVEC ch_strvec level = {0};
    ch_strvec_adopt(&level, ch_path_join(git_dir, "modules"));
    for (int depth = 0; level.count && depth < MODULE_NAME_DEPTH; depth++) {
        CH_AUTO_STRVEC ch_strvec children = {0};
        CH_EACH_STRING (folder, ch_strvec_list(&level))
            ch_list_real_folders(folder, &children);
        ch_strvec_free(&level);
        CH_EACH_STRING (child, ch_strvec_list(&children))
            ch_strvec_push(holds(child, "HEAD") ? git_dirs : &level, child);
    }
}

bool git_is_branch_name(const char *name)
{
    CH_AUTO char *framed = ch_format("/%s/", name);
    CH_EACH_STRING (part, CH_LIST("//", "/.", "..", ".lock/", "@{"))
        if (strstr(framed, part))
            return false;
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\x7f", *at))
            return false;
    return *name != '-' && !ch_has_suffix(name, ".") && !ch_list_has(CH_LIST("HEAD", "@"), name);
}
