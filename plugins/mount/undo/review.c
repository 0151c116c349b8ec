/* Finds, locks, applies and removes a private copy (a review) once copy.c has made it. */
#include "common/clone/exchange.h"
#include "common/report/findings.h"
#include "mount/undo/undo.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>
#include <sys/file.h>

#define RECORD_HISTORY "history"

enum {
    LOG_DEPTH_LIMIT = 16
};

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

/* The manifest "base" is removed first. review_exists() is false from then on, so a copy that is
 * only partly removed is never applied. */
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

/* The size of a file, or of all the files in a folder. No symlink is followed. */
static uint64_t size_below(const char *tree, const char *relative, int depth)
{
    ch_error missing;
    struct stat status;
    CH_AUTO_FD int fd = ch_open_below(tree, relative, O_RDONLY, 0, &missing);
    if (fd < 0 || fstat(fd, &status) < 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return (uint64_t)status.st_size;
    CH_AUTO char *folder = ch_path_join(tree, relative);
    CH_AUTO_STRVEC ch_strvec names = {0};
    uint64_t size = 0;
    if (depth < LOG_DEPTH_LIMIT)
        (void)ch_list_folder(folder, &names, &missing);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *inner = ch_path_join(relative, name);
        size += size_below(tree, inner, depth + 1);
    }
    return size;
}

/* Returns the total size of the clone's reflogs and worktree records, as text. Every commit, stash
 * or checkout in any worktree adds to them, so this detects git activity without running git. */
static const char *reflog_size(const ch_host *host, const branch *clone)
{
    uint64_t length = 0;
    CH_EACH_STRING (log, CH_LIST(".git/logs/HEAD", ".git/logs/refs/heads", ".git/worktrees"))
        length += size_below(clone->tree, log, 0);
    return host->keep(host, "%" PRIu64, length);
}

int review_note_history(const ch_host *host, const review *item, ch_error *err)
{
    branch clone;
    return review_clone(host, item, &clone)
               ? record_set(&clone, RECORD_HISTORY, reflog_size(host, &clone), err)
               : 0;
}

bool review_has_commits(const ch_host *host, const review *item)
{
    branch clone;
    CH_AUTO char *head = ch_path_join(item->folder, "tree/.git/HEAD");
    return review_clone(host, item, &clone) && ch_exists(head) &&
           !ch_equal(record_get(host, &clone, RECORD_HISTORY), reflog_size(host, &clone));
}

/* Copies the clone's new commits to the project. Returns 0 if no work is left in the clone, 1 if
 * some is, or -1. */
static int deliver_commits(const ch_host *host, const review *item, ch_error *err)
{
    branch clone;
    if (!review_has_commits(host, item) || !review_clone(host, item, &clone))
        return 0;
    if (exchange_collect(host, &clone, false, err) != 0)
        return ch_fail_within(err, "cannot collect the commits");
    const char *kept = record_get(host, &clone, RECORD_KEPT);
    /* Uncommitted changes are not left behind, because the helper applies them as files. */
    if (!kept || ch_equal(kept, "uncommitted changes"))
        return review_note_history(host, item, err);
    host->say(host, CH_LEVEL_WARNING, "the private copy's repository still holds %s", kept);
    return 1;
}

/* ---- Applying -------------------------------------------------------------------------------- */

int review_request(const ch_host *host, const review *item, ch_strvec *fields, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec info = {0};
    ch_strvec_pushf(fields, "review=%s", item->name);
    if (fields_read(item->folder, "info", &info, err) < 0)
        return -1;
    return protected_list(host, &info, fields, err);
}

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

static void report_applied(const ch_host *host, const ch_strvec *answers)
{
    CH_AUTO_STRVEC ch_strvec paths = {0};
    report_findings findings = {0};
    field_values(answers, "reported", &paths);
    CH_EACH_STRING (path, ch_strvec_list(&paths)) {
        const report_place *place = report_place_of(path);
        if (place)
            findings_add(host, &findings, path, place);
    }
    findings_report(host, &findings);
    findings_free(&findings);
}

int review_apply(const ch_host *host, const review *item, const review_choice *chosen,
                 bool may_remove, ch_error *err)
{
    const ch_strvec *paths = chosen->paths;
    CH_AUTO_STRVEC ch_strvec fields = {0}, answers = {0};
    ch_strvec_push(&fields, "prune=1");
    ch_strvec_pushf(&fields, "exactly=%d", chosen->exactly);
    fields_add(&fields, "only", ch_strvec_list(paths));
    int result = review_request(host, item, &fields, err) < 0
                     ? -1
                     : helper_run(host, "apply", item->store, &fields, &answers, err);
    report_applied(host, &answers);
    int left_in_clone = result < 0     ? -1
                        : paths->count ? review_has_commits(host, item)
                                       : deliver_commits(host, item, err);
    if (left_in_clone < 0)
        return ch_fail_adding(err,
                              "\nNothing is lost: fix the cause, and run copilot_here --apply "
                              "--changes-of %s",
                              item->name);
    if (!left_in_clone && !field_number(&answers, "remaining"))
        return may_remove ? review_remove(item, err) : 0;
    host->say(host, CH_LEVEL_INFO,
              "the rest stays in the private copy %s/tree. Copy or merge what you want from there; "
              "--discard --changes-of %s removes it",
              item->folder, item->name);
    return result;
}
