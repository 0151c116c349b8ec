#include "mount/undo/helper/merge.h"

#include "mount/undo/helper/access.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/objects.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <time.h>

/* What to do about one change: skip it, make it, or report a conflict. */
typedef enum verdict {
    VERDICT_NOTHING,
    VERDICT_MAKE,
    VERDICT_CONFLICT,
} verdict;

/* One name of a file that has several. */
typedef struct hard_link {
    const char *root;
    char *path;
    const node *item;
    bool present; /* this name already has the wanted content on disk */
} hard_link;

typedef struct merger {
    merge *job;
    char *draft_name;     /* the temporary name of the file that is being written */
    struct timespec time; /* when the merge started */
    hard_link *links;     /* sorted by inode */
    size_t link_count;
    /* The folder that was opened last. */
    const char *root;
    char *folder_path;
    int folder;
    /* The current change, set by set_current_change(). */
    const change *item;
    const char *location; /* the folder on disk that holds its root's files */
    const char *name;     /* the last component of its path */
    const node *now;      /* what the scan found at its path */
} merger;

static void free_merger(merger *m)
{
    for (size_t i = 0; i < m->link_count; i++)
        free(m->links[i].path);
    free(m->links);
    free(m->draft_name);
    free(m->folder_path);
    ch_close(&m->folder);
}

static void set_current_change(merger *m, const change *item)
{
    m->item = item;
    m->location = scope_location(m->job->scope, item->root);
    m->name = ch_path_name(item->path);
    m->now = node_in(m->job->now, item->root, item->path);
}

static void add_result_line(const merger *m, ch_strvec *list, const char *remark)
{
    CH_AUTO char *path = shown_path(m->item->root, m->item->path);
    ch_strvec_pushf(list, "%s (%s)", path, remark);
}

/* ---- Hard links ------------------------------------------------------------------------------ */

static void list_links(merger *m, const char *root, const char *path, const node *wanted,
                       const node *now)
{
    for (node_pair pair = {{wanted, now}}; node_pair_next(&pair);) {
        const node *child = pair.left;
        if (!child || !(child->count || (child->flags & NODE_HARD_LINKED)))
            continue;
        CH_AUTO char *inner = ch_format("%s/%s", path, child->name);
        list_links(m, root, inner, child, pair.right);
        if (child->type != NODE_FILE)
            continue;
        if (m->link_count % 1024 == 0)
            m->links = ch_resize(m->links, m->link_count + 1024, sizeof *m->links);
        m->links[m->link_count++] =
            (hard_link){root, CH_TAKE(inner), child, node_same(child, pair.right)};
    }
}

static int by_inode(const void *left, const void *right)
{
    uint64_t first = ((const hard_link *)left)->item->inode;
    uint64_t second = ((const hard_link *)right)->item->inode;
    return (first > second) - (first < second);
}

/* Finds all hard links to the file that the current change restores. Returns how many there are. */
static size_t find_links(const merger *m, hard_link **first)
{
    const hard_link key = {.item = m->item->to};
    *first = m->link_count ? bsearch(&key, m->links, m->link_count, sizeof key, by_inode) : NULL;
    if (!*first)
        return 0;
    while (*first > m->links && by_inode(*first - 1, &key) == 0)
        --*first;
    size_t count = 1;
    while (*first + count < m->links + m->link_count && by_inode(*first + count, &key) == 0)
        count++;
    return count;
}

/* If another name of the same file already has the wanted content, creates the temporary file as a
 * hard link to it. Returns whether it did. */
static bool link_draft(const merger *m)
{
    hard_link *links;
    for (size_t i = 0, count = find_links(m, &links); i < count; i++) {
        if (!links[i].present || !node_same(links[i].item, m->item->to))
            continue;
        const char *name = ch_path_name(links[i].path);
        CH_AUTO char *above = ch_copy_n(links[i].path, (size_t)(name - links[i].path));
        CH_AUTO_FD int folder = access_open_folder(links[i].root, above, false);
        return linkat(folder, name, m->folder, m->draft_name, 0) == 0;
    }
    return false;
}

static void mark_link_present(const merger *m)
{
    hard_link *links;
    for (size_t i = 0, count = find_links(m, &links); i < count; i++)
        links[i].present |= links[i].item == m->item->to;
}

/* ---- Writing. These functions report errors only through errno. ------------------------------ */

/* Opens the folder that holds the change's path, and makes it writable. */
static int open_parent(merger *m, bool create)
{
    size_t length = (size_t)(m->name - m->item->path);
    CH_AUTO char *path = ch_copy_n(m->item->path, length - (length > 0));
    if (m->folder >= 0 && m->root == m->item->root && ch_equal(path, m->folder_path))
        return 0;
    ch_close(&m->folder);
    CH_AUTO_FD int fd = access_open_folder(m->location, path, create);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    if (!(status.st_mode & S_IWUSR) && status.st_uid == geteuid() &&
        access_widen(m->location, path, fd, ".", status.st_mode) < 0)
        return -1;
    free(m->folder_path);
    m->folder_path = CH_TAKE(path);
    m->root = m->item->root;
    m->folder = ch_take_fd(&fd);
    return 0;
}

/* A file that replaces another gets the present time, so that build tools see the change. A file
 * that did not exist, or is in a git dir, gets its recorded modification time. */
static int write_file(const merger *m, int fd)
{
    const node *to = m->item->to;
    const struct timespec old = {to->mtime / 1000000000, to->mtime % 1000000000};
    bool keeps_time = (!m->item->from || m->item->in_git) && old.tv_nsec >= 0;
    const struct timespec times[] = {m->time, keeps_time ? old : m->time};
    if (fd < 0 || objects_copy_to(to, fd) < 0 || fchmod(fd, to->mode) < 0)
        return -1;
    return futimens(fd, times);
}

static int write_draft(const merger *m)
{
    const node *to = m->item->to;
    const char *draft = m->draft_name;
    if (to->type == NODE_SYMLINK) {
        CH_AUTO_STRBUF ch_strbuf target = {0};
        return objects_read(to, &target) < 0 ? -1 : symlinkat(target.data, m->folder, draft);
    }
#ifdef __linux__
    if (to->type == NODE_FIFO)
        return mkfifoat(m->folder, draft, 0600) < 0
                   ? -1
                   : fchmodat(m->folder, draft, to->mode, AT_SYMLINK_NOFOLLOW);
#endif
    errno = ENOTSUP;
    if (to->type != NODE_FILE)
        return -1;
    if ((to->flags & NODE_HARD_LINKED) && link_draft(m))
        return 0;
    CH_AUTO_FD int fd = openat(m->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return write_file(m, fd);
}

/* Whether the name can be replaced without losing anything: it is missing, or is still the file
 * that the scan saw. If not, errno is EEXIST. */
static bool is_as_scanned(const merger *m, const char *name, const node *scanned)
{
    struct stat status;
    bool same =
        fstatat(m->folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        (scanned && status.st_ino == scanned->inode && (uint64_t)status.st_size == scanned->size &&
         nanoseconds(status.st_mtim) == scanned->mtime);
    errno = EEXIST;
    return same;
}

/* Writes the wanted version under the temporary name, and renames it to `name`. `replaced` is what
 * the scan saw there, or NULL if nothing should be there. */
static int write_and_rename(const merger *m, const char *name, const node *replaced)
{
    const char *draft = m->draft_name;
    (void)unlinkat(m->folder, draft, 0);
    if (write_draft(m) == 0 && is_as_scanned(m, name, replaced) &&
        renameat(m->folder, draft, m->folder, name) == 0)
        return 0;
    int cause = errno;
    (void)unlinkat(m->folder, draft, 0);
    errno = cause;
    return -1;
}

/* Creates the folder or changes its mode. The owner has full access to it until
 * access_restore_modes() sets its final mode. */
static int make_folder(merger *m)
{
    const change *item = m->item;
    if (!*item->path)
        return access_widen(m->location, "", AT_FDCWD, m->location, item->to->mode);
    if (open_parent(m, true) < 0)
        return -1;
    if (!node_is(m->now, NODE_FOLDER)) {
        mode_t mask = umask(0);
        int made = access_record_mode(m->location, item->path, item->to->mode) < 0
                       ? -1
                       : mkdirat(m->folder, m->name, item->to->mode | S_IRWXU);
        umask(mask);
        if (made < 0)
            return -1;
    }
    return access_widen(m->location, item->path, m->folder, m->name, item->to->mode);
}

/* ---- Deciding -------------------------------------------------------------------------------- */

static bool is_folder(const node *item)
{
    return node_is(item, NODE_FOLDER);
}

/* One scan may have stored a file that another left out as too large. There is then no hash to
 * compare, so the inode and ctime decide. */
static bool is_unchanged(const node *now, const node *from)
{
    if (now && from && (now->type == NODE_TOO_LARGE || from->type == NODE_TOO_LARGE))
        return now->inode == from->inode && now->ctime == from->ctime;
    return node_same(now, from);
}

static bool is_hidden_now(const merger *m)
{
    CH_AUTO char *path = ch_copy(m->item->path);
    for (char *slash; !m->now && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        const node *above = node_in(m->job->now, m->item->root, path);
        if (above)
            return node_is_hidden(above);
    }
    return node_is_hidden(m->now);
}

static verdict decide(merger *m)
{
    const node *from = m->item->from, *to = m->item->to, *now = m->now;
    if (m->item->refusal || is_hidden_now(m) || node_is(to, NODE_SPECIAL))
        return VERDICT_NOTHING;
    if (m->item->conflicts)
        return VERDICT_CONFLICT;
    if (node_same(now, to))
        return VERDICT_NOTHING;
    if (node_is_left_out(to) || (node_is_left_out(from) && !to)) {
        add_result_line(m, &m->job->left_out, node_reason(node_is_left_out(to) ? to : from));
        return VERDICT_NOTHING;
    }
    if (is_unchanged(now, from) || (is_folder(now) && is_folder(from) && !is_folder(to)))
        return VERDICT_MAKE;
    /* Replacing a folder with a file, or the reverse, takes a removal and then a creation. So does
     * replacing a file that was left out. If the path is missing, an earlier attempt may have been
     * interrupted between the two, so finish it. */
    if (!now && from && (is_folder(from) != is_folder(to) || node_is_left_out(from)))
        return VERDICT_MAKE;
    return is_folder(now) && is_folder(to) ? VERDICT_NOTHING : VERDICT_CONFLICT;
}

/* Whether the existing path must first be removed or moved, because the change deletes it or a
 * rename must not simply overwrite it. */
static bool needs_removal(const merger *m)
{
    const node *to = m->item->to;
    return m->now && (!to || is_folder(m->now) != is_folder(to) || node_is_left_out(m->now));
}

static int rename_aside(merger *m)
{
    errno = EEXIST;
    if (!m->job->aside_suffix)
        return -1;
    /* The name is cut at 200 bytes to leave room for the suffix within NAME_MAX. */
    CH_AUTO char *aside = ch_format("%.200s%s", m->name, m->job->aside_suffix);
    if (!is_as_scanned(m, aside, NULL) || renameat(m->folder, m->name, m->folder, aside) < 0)
        return -1;
    CH_AUTO char *remark = ch_format("%s; the run's version now ends in %s", node_reason(m->now),
                                     m->job->aside_suffix);
    add_result_line(m, &m->job->left_out, remark);
    return 0;
}

static int remove_existing(merger *m)
{
    if (open_parent(m, false) < 0)
        return -1;
    if (node_is_left_out(m->now))
        return rename_aside(m);
    if (is_folder(m->now))
        return unlinkat(m->folder, m->name, AT_REMOVEDIR);
    return is_as_scanned(m, m->name, m->now) ? unlinkat(m->folder, m->name, 0) : -1;
}

static int make_change(merger *m)
{
    if (is_folder(m->item->to))
        return make_folder(m);
    if (open_parent(m, true) < 0 ||
        write_and_rename(m, m->name, needs_removal(m) ? NULL : m->now) < 0)
        return -1;
    mark_link_present(m);
    return 0;
}

/* Keeps the user's version and reports the conflict. An undo also writes the wanted version beside
 * it, with a suffix. */
static int handle_conflict(merger *m)
{
    const change *item = m->item;
    const char *suffix = m->job->wanted_suffix;
    bool beside = suffix && node_has_content(item->to) && open_parent(m, true) == 0;
    if (beside) {
        CH_AUTO char *name = ch_format("%.200s%s", m->name, suffix);
        const node *there = node_child(node_in(m->job->now, item->root, m->folder_path), name);
        beside = node_same(there, item->to) || write_and_rename(m, name, NULL) == 0;
        if (!beside && (errno == ENOSPC || errno == EDQUOT))
            return -1;
    }
    CH_AUTO char *remark = beside
                               ? ch_format("the earlier version is beside it, ending in %s", suffix)
                           : m->now ? ch_copy("you changed it")
                                    : ch_copy("you removed or replaced it");
    add_result_line(m, &m->job->conflicts, remark);
    return 0;
}

/* Handles the result of a removal or a write. After a failure it sets `next` to a conflict if
 * something was in the way, and otherwise records the error. Returns -1 only if the disk is
 * full. */
static int handle_step_result(merger *m, int result, verdict *next)
{
    if (result == 0)
        return 0;
    if (errno == ENOSPC || errno == EDQUOT)
        return -1;
    bool in_the_way = errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR || errno == ELOOP;
    if (!in_the_way)
        add_result_line(m, &m->job->failures,
                        errno == EBADMSG ? "its saved copy is damaged" : strerror(errno));
    /* A folder that cannot be removed because it holds other files is kept, and is not reported. */
    *next = in_the_way && (m->item->to || !is_folder(m->now)) ? VERDICT_CONFLICT : VERDICT_NOTHING;
    return 0;
}

/* The first pass decides on each change and does the removals. It runs backwards, so that a
 * folder's contents go before the folder. It counts as the first quarter of the progress. */
static int remove_all(merger *m, const change_set *changes, verdict *verdicts)
{
    for (size_t i = changes->count; i-- > 0;) {
        set_current_change(m, &changes->items[i]);
        progress_show(m->job->work, (changes->count - i) / 4, changes->count);
        verdicts[i] = decide(m);
        if (verdicts[i] == VERDICT_MAKE && needs_removal(m) &&
            handle_step_result(m, remove_existing(m), &verdicts[i]) < 0)
            return -1;
    }
    return 0;
}

/* The second pass creates and writes, with each folder before its contents. */
static int make_all(merger *m, const change_set *changes, verdict *verdicts)
{
    ch_close(&m->folder);
    for (size_t i = 0; i < changes->count; i++) {
        set_current_change(m, &changes->items[i]);
        progress_show(m->job->work, (changes->count + 3 * i) / 4, changes->count);
        if (verdicts[i] == VERDICT_MAKE && m->item->to &&
            handle_step_result(m, make_change(m), &verdicts[i]) < 0)
            return -1;
        if (verdicts[i] == VERDICT_CONFLICT && handle_conflict(m) < 0)
            return -1;
        m->job->made += verdicts[i] == VERDICT_MAKE;
    }
    return 0;
}

int merge_run(merge *job, const change_set *changes, ch_error *err)
{
    CH_CLEANUP(free_merger) merger m = {.job = job, .folder = -1};
    CH_AUTO verdict *verdicts = ch_alloc((changes->count + 1) * sizeof *verdicts);
    m.draft_name = ch_format(DRAFT_PREFIX "%s.new", job->token);
    clock_gettime(CLOCK_REALTIME, &m.time);
    if (job->wanted)
        EACH_CHILD (root, &job->wanted->top)
            list_links(&m, root->name, "", root, node_child(&job->now->top, root->name));
    if (m.link_count)
        qsort(m.links, m.link_count, sizeof *m.links, by_inode);
    if (remove_all(&m, changes, verdicts) < 0 || make_all(&m, changes, verdicts) < 0)
        return ch_fail_errno(err, "cannot write %s/%s", m.location, m.item->path);
    return 0;
}

void merge_free(merge *job)
{
    ch_strvec_free(&job->conflicts);
    ch_strvec_free(&job->failures);
    ch_strvec_free(&job->left_out);
}
