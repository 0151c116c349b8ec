#include "common/git/marks.h"

#include "common/git/command.h"
#include "common/git/repository.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/file.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum {
    GIT_SECONDS = 60,
    LOCK_ATTEMPTS = 20,
    PAUSE_MICROSECONDS = 100000,
};

/* Finds the common dir from the folder layout, since a sandbox may have rewritten "commondir". */
static char *common_dir_of(const char *git_dir)
{
    CH_AUTO char *parent = ch_path_parent(git_dir);
    bool linked = ch_equal(ch_path_name(parent), "worktrees") && !git_is_common_dir(git_dir);
    return linked ? ch_path_parent(parent) : ch_copy(git_dir);
}

/* Refuses a symlink at or directly in objects/. Git may write objects even when it only reads a
 * sparse index, and it would follow the symlink. */
static int check_objects(const char *common_dir, ch_error *err)
{
    CH_AUTO char *objects = ch_path_join(common_dir, "objects");
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_strvec_push(&names, "");
    if (ch_list_folder(objects, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(objects, name);
        char byte;
        if (readlink(path, &byte, 1) >= 0)
            return ch_fail(err,
                           "%s is a link, through which git could write elsewhere; put the folder "
                           "itself there",
                           path);
    }
    return 0;
}

/* Git is given an empty work tree, so that it finds no file to pass through a filter. */
static int run_on_index(const ch_host *host, const char *git_dir, const char *const *arguments,
                        int input, ch_strbuf *output, ch_error *err)
{
    CH_AUTO char *empty = ch_path_join(host->paths->state, "empty");
    CH_AUTO char *common_dir = common_dir_of(git_dir);
    CH_AUTO char *common = ch_format("GIT_COMMON_DIR=%s", common_dir);
    if (check_objects(common_dir, err) < 0 || ch_make_folders(empty, 0700, err) < 0)
        return -1;
    git_command command = {.arguments = arguments,
                           .git_dir = git_dir,
                           .work_tree = empty,
                           .env = CH_LIST("GIT_LITERAL_PATHSPECS=1", common),
                           .in = CH_FD(input),
                           .seconds = GIT_SECONDS};
    return git_run(&command, output, err) == 0 ? 0 : -1;
}

/* Adds the index entries that have this tag in `git ls-files -t`: H for a normal entry, S for
 * skip-worktree. If `paths` is not NULL, only the entries below those are listed. */
static int list_entries(const ch_host *host, const char *git_dir, const char *const *paths,
                        char tag, ch_strvec *entries, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec arguments = {0};
    CH_AUTO_STRBUF ch_strbuf output = {0};
    ch_strvec_push(&arguments, "ls-files", "-z", "-t", "--");
    ch_strvec_extend(&arguments, paths);
    if (run_on_index(host, git_dir, ch_strvec_list(&arguments), -1, &output, err) < 0)
        return -1;
    for (size_t at = 0; at + 2 < output.length; at += strlen(output.data + at) + 1)
        if (output.data[at] == tag)
            ch_strvec_push(entries, output.data + at + 2);
    return 0;
}

static void pack(const ch_strvec *paths, ch_strbuf *bytes)
{
    CH_EACH_STRING (path, ch_strvec_list(paths))
        ch_strbuf_add(bytes, path, strlen(path) + 1);
}

static int update_index(const ch_host *host, const char *git_dir, const char *flag,
                        const ch_strvec *entries, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO char *name = ch_format("%s/paths.XXXXXX", host->paths->state);
    CH_AUTO_FD int input = mkostemp(name, O_CLOEXEC);
    pack(entries, &bytes);
    if (input < 0 || unlink(name) < 0 || ch_write_all(input, bytes.data, bytes.length) < 0)
        return ch_fail_errno(err, "cannot write %s", name);
    CH_AUTO char *index = ch_path_join(git_dir, "index");
    for (int attempt = 1;; attempt++) {
        struct stat before;
        if (lstat(index, &before) < 0 || !S_ISREG(before.st_mode))
            return ch_fail(err, "%s is not a regular file; remove it", index);
        if (lseek(input, 0, SEEK_SET) == 0 &&
            run_on_index(host, git_dir, CH_LIST("update-index", flag, "-z", "--stdin"), input, NULL,
                         err) == 0) {
            /* Restore the index's mtime. Git compares it with the files' to find those that may
             * have changed without a new timestamp ("racy git"). */
            const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, before.st_mtim};
            (void)utimensat(AT_FDCWD, index, times, AT_SYMLINK_NOFOLLOW);
            return 0;
        }
        if (attempt == LOCK_ATTEMPTS || !strstr(err->message, "lock"))
            return -1;
        usleep(PAUSE_MICROSECONDS);
    }
}

char *git_marks_folder(const ch_host *host)
{
    return ch_path_join(host->paths->state, "hidden");
}

int git_marks_hold(const ch_host *host, const char *git_dir, ch_error *err)
{
    CH_AUTO char *folder = git_marks_folder(host);
    CH_AUTO char *id = ch_folder_id(git_dir);
    CH_AUTO char *path = ch_path_join(folder, id);
    return ch_make_folders(folder, 0700, err) < 0 ? -1 : ch_lock_file(path, LOCK_SH, err);
}

int git_marks_set(const ch_host *host, int record, const char *git_dir, const ch_strvec *paths,
                  ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec plain = {0};
    CH_AUTO_STRVEC ch_strvec marked = {0};
    if (list_entries(host, git_dir, ch_strvec_list(paths), 'H', &plain, err) < 0 ||
        (!plain.count && list_entries(host, git_dir, ch_strvec_list(paths), 'S', &marked, err) < 0))
        return -1;
    const ch_strvec *tracked = plain.count ? &plain : &marked;
    if (tracked->count)
        host->say(
            host, CH_LEVEL_WARNING,
            "%s%s is hidden but tracked: git's history still holds it, and the agent can read "
            "it there",
            tracked->items[0], tracked->count > 1 ? " (among others)" : "");
    if (!plain.count)
        return 0;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    ch_strbuf_add(&bytes, git_dir, strlen(git_dir) + 1);
    pack(&plain, &bytes);
    off_t length = lseek(record, 0, SEEK_END);
    if (fcntl(record, F_SETFL, O_APPEND) < 0 ||
        ch_write_all(record, bytes.data, bytes.length) < 0) {
        ch_error_from_errno(err, "cannot write in %s", host->paths->state);
        (void)!ftruncate(record, length); /* a partial entry would corrupt later ones */
        return -1;
    }
    return update_index(host, git_dir, "--skip-worktree", &plain, err);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int unmark(const ch_host *host, const ch_strbuf *record, ch_error *err)
{
    const char *git_dir = record->data;
    CH_AUTO char *real = realpath(git_dir, NULL);
    CH_AUTO char *index = ch_path_join(git_dir, "index");
    if (!ch_equal(real, git_dir) || (!ch_exists(index) && errno == ENOENT))
        return 0;
    CH_AUTO_STRVEC ch_strvec marked = {0};
    CH_AUTO_STRVEC ch_strvec ours = {0};
    int result = list_entries(host, git_dir, NULL, 'S', &marked, err);
    ch_strvec_sort(&marked);
    for (size_t at = 0; marked.count && at < record->length; at += strlen(record->data + at) + 1) {
        const char *entry = record->data + at;
        if (bsearch(&entry, marked.items, marked.count, sizeof entry, by_text))
            ch_strvec_push(&ours, entry);
    }
    if (result < 0 ||
        (ours.count && update_index(host, git_dir, "--no-skip-worktree", &ours, err) < 0))
        return ch_fail_within(err,
                              "hidden files are still marked skip-worktree in %s, so git ignores "
                              "your edits to them until the next run clears the marks",
                              git_dir);
    return 0;
}

int git_marks_clear(const ch_host *host, ch_error *err)
{
    CH_AUTO char *folder = git_marks_folder(host);
    CH_AUTO_STRVEC ch_strvec names = {0};
    int result = ch_list_folder(folder, &names, err);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        CH_AUTO_STRBUF ch_strbuf record = {0};
        ch_error in_use;
        struct stat status;
        if (lstat(path, &status) < 0 || !status.st_size)
            continue;
        CH_AUTO_FD int fd = ch_lock_file(path, LOCK_EX | LOCK_NB, &in_use);
        if (fd < 0 || ch_read_all(fd, CH_OUTPUT_LIMIT, &record) < 0 || !record.length)
            continue;
        if (unmark(host, &record, err) < 0)
            result = -1;
        else if (ftruncate(fd, 0) < 0)
            result = ch_fail_errno(err, "cannot empty %s", path);
    }
    return result;
}
