#include "common/clone/exchange.h"
#include "common/git/programs.h"
#include "common/tree/search.h"
#include "mount/undo/undo.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/file.h>

#define RECORD_HISTORY "history"

review review_named(const ch_host *host, const char *store, const char *name)
{
    return (review){store, host->keep(host, "%s", name),
                    host->keep(host, "%s/reviews/%s", store, name)};
}

bool review_exists(const review *item)
{
    CH_AUTO char *base = ch_path_join(item->folder, "base");
    return ch_exists(base);
}

bool review_from_note(const ch_host *host, const char *folder, review *item)
{
    CH_AUTO_STRVEC ch_strvec note = {0};
    ch_error unreadable;
    if (fields_read(folder, REVIEW_NOTE, &note, &unreadable) <= 0 || !field_text(&note, "store") ||
        !field_text(&note, "review"))
        return false;
    *item = review_named(host, host->keep(host, "%s", field_text(&note, "store")),
                         field_text(&note, "review"));
    return review_exists(item);
}

void review_list(const char *store, ch_strvec *names)
{
    CH_AUTO char *reviews = ch_path_join(store, "reviews");
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(reviews, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders))
        if (review_exists(&(review){.folder = folder}))
            ch_strvec_push(names, ch_path_name(folder));
}

int review_lock(const review *item, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(item->store, "review-locks");
    CH_AUTO char *path = ch_path_join(folder, item->name);
    int fd =
        ch_make_folders(folder, 0700, err) < 0 ? -1 : ch_lock_file(path, LOCK_EX | LOCK_NB, err);
    if (fd < 0 && errno == EWOULDBLOCK) {
        (void)ch_fail(err, "a sandbox is using the private copy \"%s\"; end it first", item->name);
        errno = EWOULDBLOCK;
    }
    return fd;
}

/* Without its manifest, what is left of the copy no longer counts as one. */
int review_remove(const review *item, ch_error *err)
{
    CH_AUTO char *base = ch_path_join(item->folder, "base");
    return ch_remove_tree(base, err) < 0 ? -1 : ch_remove_tree(item->folder, err);
}

bool review_awaits_changes(const review *item)
{
    CH_AUTO_STRVEC ch_strvec info = {0};
    ch_error unreadable;
    (void)fields_read(item->folder, "info", &info, &unreadable);
    return field_text(&info, "remote_run") && ch_exists(field_text(&info, "remote_run"));
}

/* ---- Commits --------------------------------------------------------------------------------- */

bool review_clone(const ch_host *host, const review *item, branch *clone)
{
    return store_load(host, item->folder, clone);
}

/* Each commit, stash and switch makes this log longer. */
static const char *history_length(const ch_host *host, const branch *clone)
{
    ch_error missing;
    struct stat status;
    CH_AUTO_FD int log = ch_open_below(clone->tree, ".git/logs/HEAD", O_RDONLY, 0, &missing);
    return log < 0 || fstat(log, &status) < 0 ? "none"
                                              : host->keep(host, "%lld", (long long)status.st_size);
}

int review_note_history(const ch_host *host, const review *item, ch_error *err)
{
    branch clone;
    return review_clone(host, item, &clone)
               ? record_set(&clone, RECORD_HISTORY, history_length(host, &clone), err)
               : 0;
}

bool review_has_commits(const ch_host *host, const review *item)
{
    branch clone;
    CH_AUTO char *git_dir = ch_path_join(item->folder, "tree/.git/HEAD");
    return review_clone(host, item, &clone) && ch_exists(git_dir) &&
           !ch_equal(record_get(host, &clone, RECORD_HISTORY), history_length(host, &clone));
}

/* Gives 0 if the clone holds nothing more, 1 if it does, or -1. */
static int deliver_commits(const ch_host *host, const review *item, ch_error *err)
{
    branch clone;
    if (!review_has_commits(host, item) || !review_clone(host, item, &clone))
        return 0;
    if (exchange_collect(host, &clone, false, err) != 0)
        return ch_fail_within(err, "cannot collect the commits");
    const char *kept = record_get(host, &clone, RECORD_KEPT);
    if (!kept || ch_equal(kept, "uncommitted changes"))
        return review_note_history(host, item, err);
    host->say(host, CH_LEVEL_WARNING, "the private copy's repository still holds %s", kept);
    return 1;
}

/* ---- What is protected ----------------------------------------------------------------------- */

typedef struct protection {
    const ch_host *host;
    const char *root;
    ch_strvec paths;
} protection;

/* With a HEAD there, git could take the folder itself for a repository. */
static int protect_work_tree(protection *found, const char *folder, ch_error *err)
{
    GIT_AUTO_REPOSITORY git_repository repository = {0};
    ch_error broken;
    bool usable = git_repository_find(folder, &repository, &broken) > 0;
    ch_strvec_adopt(&found->paths, ch_path_join(folder, "HEAD"));
    return git_list_protected(found->host->paths->home, usable ? &repository : NULL,
                              usable ? repository.work_tree : folder, &found->paths, err);
}

static int on_repository(void *data, tree_finding finding, const char *path,
                         CH_UNUSED size_t pattern, ch_error *err)
{
    protection *found = data;
    CH_AUTO char *dot_git = ch_path_join(found->root, path);
    CH_AUTO char *folder = ch_path_parent(dot_git);
    return finding == TREE_MATCH ? protect_work_tree(found, folder, err) : 0;
}

static int list_protected(const ch_host *host, const ch_strvec *info, ch_strvec *fields,
                          ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec roots = {0}, writable = {0};
    field_values(info, "root", &roots);
    field_values(info, "writable", &writable);
    protection found = {host};
    int result = 0;
    CH_EACH_STRING (folder, ch_strvec_list(&writable))
        if (result == 0)
            result = protect_work_tree(&found, folder, err);
    for (size_t i = 0; i < roots.count && result == 0; i++) {
        found.root = roots.items[i];
        result = tree_run_search(
            &(tree_search){found.root, "/", CH_LIST("/**/.git"), on_repository, &found}, err);
    }
    ch_strvec_sort(&found.paths);
    for (size_t i = 0; i < found.paths.count; i++)
        if (i == 0 || !ch_equal(found.paths.items[i - 1], found.paths.items[i]))
            ch_strvec_pushf(fields, "protected=%s", found.paths.items[i]);
    ch_strvec_free(&found.paths);
    return result;
}

/* A run makes our own files read-only too, and they may be symlinks into a project of dotfiles. */
static void protect_own_files(const char *path, int depth, ch_strvec *fields)
{
    CH_AUTO char *real = ch_path_resolve(path);
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error no_folder;
    ch_strvec_pushf(fields, "protected=%s", real);
    if (depth > 0)
        (void)ch_list_folder(real, &names, &no_folder);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *inner = ch_path_join(real, name);
        protect_own_files(inner, depth - 1, fields);
    }
}

int review_request(const ch_host *host, const review *item, ch_strvec *fields, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec info = {0};
    ch_strvec_pushf(fields, "review=%s", item->name);
    if (fields_read(item->folder, "info", &info, err) < 0)
        return -1;
    const ch_paths *paths = host->paths;
    CH_EACH_STRING (path, CH_LIST(paths->program, paths->libexec, paths->data, paths->cache))
        protect_own_files(path, 0, fields);
    CH_EACH_STRING (folder, paths->plugins)
        protect_own_files(folder, 1, fields);
    protect_own_files(paths->system, 2, fields);
    protect_own_files(paths->global, 2, fields);
    return list_protected(host, &info, fields, err);
}

/* ---- Applying -------------------------------------------------------------------------------- */

const char *review_summary(const ch_host *host, const review *item, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec fields = {0}, answers = {0};
    ch_strvec_pushf(&fields, "review=%s", item->name);
    if (helper_run(host, "count", item->store, &fields, &answers, err) < 0)
        return NULL;
    const char *files = field_text(&answers, "summary") ? field_text(&answers, "summary") : "";
    bool commits = review_has_commits(host, item);
    return host->keep(host, "%s%s%s", files, *files && commits ? " and " : "",
                      commits ? "work in git" : "");
}

int review_apply(const ch_host *host, const review *item, const ch_strvec *paths, bool may_remove,
                 ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec fields = {0}, answers = {0};
    ch_strvec_push(&fields, "prune=1");
    fields_add(&fields, "only", ch_strvec_list(paths));
    int result = review_request(host, item, &fields, err) < 0
                     ? -1
                     : helper_run(host, "apply", item->store, &fields, &answers, err);
    int in_git = result < 0     ? -1
                 : paths->count ? review_has_commits(host, item)
                                : deliver_commits(host, item, err);
    if (in_git < 0)
        return ch_fail_adding(err,
                              "\nNothing is lost: fix the cause, and run copilot_here --apply "
                              "--changes-of %s",
                              item->name);
    if (!in_git && !field_number(&answers, "remaining"))
        return may_remove ? review_remove(item, err) : 0;
    host->say(host, CH_LEVEL_INFO,
              "the rest stays in the private copy %s/tree; --discard --changes-of %s removes it",
              item->folder, item->name);
    return result;
}
