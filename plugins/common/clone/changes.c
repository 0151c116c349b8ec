/*
 * The project's uncommitted work: what is staged, what is changed, and what is neither tracked nor
 * ignored. Git finds it with the clone's config and a copy of the project's index, so it runs none
 * of the project's filters.
 */
#include "common/clone/draft.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* The fields of a line of git's raw diff format, after its colon. */
enum {
    OLD_MODE,
    NEW_MODE,
    OLD_ID,
    NEW_ID,
    STATUS,
    RAW_FIELDS,
};

void changes_free(changes *found)
{
    ch_strvec_free(&found->paths);
    ch_strbuf_free(&found->entries);
    ch_strbuf_free(&found->objects);
}

/* An earlier sandbox may have written any path into the index. */
static bool can_copy(const draft *clone, const char *path)
{
    CH_AUTO char *framed = ch_lower(ch_format("/%s/", path));
    CH_EACH_STRING (part, CH_LIST("//", "/./", "/../", "/.git/"))
        if (strstr(framed, part))
            return false;
    return !draft_hides(clone, clone->project->work_tree, path);
}

/* Adds the paths in git's raw diff to `found`. Each also gets a new index entry with no cached
 * timestamps, so that git in the clone compares the file's content. */
static int read_raw_diff(const draft *clone, const ch_strbuf *diff, bool staged, changes *found,
                         ch_error *err)
{
    for (size_t at = 0; at < diff->length;) {
        CH_AUTO_STRVEC ch_strvec fields = {0};
        ch_strvec_split(&fields, diff->data + at, ": ");
        at += strlen(diff->data + at) + 1;
        if (fields.count != RAW_FIELDS || at >= diff->length)
            return ch_fail(err, "git's list of changes makes no sense");
        const char *path = diff->data + at;
        at += strlen(path) + 1;
        if (ch_equal(fields.items[STATUS], "U"))
            return ch_fail(err, "%s has a merge conflict; resolve it, or leave out --with-changes",
                           path);
        if (!can_copy(clone, path))
            continue;
        ch_strvec_push(&found->paths, path);
        ch_strbuf_printf(&found->entries, "%s %s\t", fields.items[staged ? NEW_MODE : OLD_MODE],
                         fields.items[staged ? NEW_ID : OLD_ID]);
        ch_strbuf_add(&found->entries, path, strlen(path) + 1);
        if (staged && !ch_equal(fields.items[STATUS], "D"))
            ch_strbuf_printf(&found->objects, "%s\n", fields.items[NEW_ID]);
    }
    return 0;
}

static void read_untracked(const draft *clone, const ch_strbuf *list, changes *found)
{
    for (size_t at = 0; at < list->length; at += strlen(list->data + at) + 1) {
        const char *path = list->data + at;
        if (ch_has_suffix(path, "/") && !draft_hides(clone, clone->project->work_tree, path))
            clone->host->say(clone->host, CH_LEVEL_WARNING,
                             "%s is a repository of its own, so the clone does not get it", path);
        else if (can_copy(clone, path))
            ch_strvec_push(&found->paths, path);
    }
}

/* Puts the index, and the files that a split index refers to, where the clone's git finds them. */
static int copy_index(const draft *clone, const char *folder, ch_error *err)
{
    const char *from = clone->project->git_dir;
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_make_folders(folder, 0700, err) < 0 || ch_list_folder(from, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *source = ch_path_join(from, name);
        CH_AUTO char *copy = ch_path_join(folder, name);
        struct stat status;
        if ((!ch_equal(name, "index") && !ch_skip_prefix(name, "sharedindex.")) ||
            lstat(source, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        if (draft_copy(clone, from, folder, name, err) < 0)
            return -1;
        /* Keep the index's mtime. Git compares it with the files' to find those that may have
         * changed without a new timestamp ("racy git"). */
        const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = status.st_mtime}};
        (void)utimensat(AT_FDCWD, copy, times, AT_SYMLINK_NOFOLLOW);
    }
    return 0;
}

int changes_find(const draft *clone, changes *found, ch_error *err)
{
    CH_AUTO char *folder = ch_format("%s-index", clone->tree);
    CH_AUTO_STRVEC ch_strvec env = {0};
    ch_strvec_extend(&env, clone->env);
    ch_strvec_pushf(&env, "GIT_INDEX_FILE=%s/index", folder);
    draft on_project = *clone;
    on_project.tree = clone->project->work_tree;
    on_project.env = ch_strvec_list(&env);

    CH_AUTO_STRBUF ch_strbuf staged = {0}, changed = {0}, untracked = {0};
    if (ch_remove_tree(folder, err) < 0 || copy_index(clone, folder, err) < 0 ||
        draft_run(&on_project,
                  CH_LIST("diff-index", "--cached", "--raw", "-z", "--ignore-submodules=all",
                          "--ita-invisible-in-index", clone->start, "--"),
                  NULL, &staged, err) < 0 ||
        draft_run(&on_project, CH_LIST("diff-files", "--raw", "-z", "--ignore-submodules=all"),
                  NULL, &changed, err) < 0 ||
        draft_run(&on_project, CH_LIST("ls-files", "-z", "--others", "--exclude-standard"), NULL,
                  &untracked, err) < 0 ||
        read_raw_diff(clone, &staged, true, found, err) < 0 ||
        read_raw_diff(clone, &changed, false, found, err) < 0)
        return -1;
    read_untracked(clone, &untracked, found);
    ch_strvec_sort(&found->paths);
    return 0;
}

static int by_text(const void *path, const void *item)
{
    return strcmp(path, *(const char *const *)item);
}

bool changes_include(const changes *found, const char *path)
{
    return found->paths.count &&
           bsearch(path, found->paths.items, found->paths.count, sizeof(char *), by_text);
}

/* Like git, this also removes the folders that are left empty. */
static void remove_from_clone(const draft *clone, const char *path)
{
    CH_AUTO char *rest = ch_copy(path);
    for (int flags = 0; *rest; flags = AT_REMOVEDIR) {
        char *slash = strrchr(rest, '/');
        CH_AUTO char *name = ch_copy(slash ? slash + 1 : rest);
        *(slash ? slash : rest) = '\0';
        ch_error missing;
        CH_AUTO_FD int folder =
            ch_open_below(clone->tree, rest, O_RDONLY | O_DIRECTORY, 0, &missing);
        if (folder < 0 || unlinkat(folder, name, flags) < 0)
            return;
    }
}

int changes_copy_files(const draft *clone, const changes *found, ch_error *err)
{
    const char *top = clone->project->work_tree;
    CH_EACH_STRING (path, ch_strvec_list(&found->paths))
        remove_from_clone(clone, path);
    CH_EACH_STRING (path, ch_strvec_list(&found->paths)) {
        /* Skip a file that has become a folder. Git lists that folder's files separately. */
        CH_AUTO char *source = ch_path_join(top, path);
        struct stat status;
        if (lstat(source, &status) == 0 && !S_ISDIR(status.st_mode) &&
            draft_copy(clone, top, clone->tree, path, err) < 0)
            return -1;
    }
    return 0;
}
