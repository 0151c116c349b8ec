/* A scan has two passes, each on several threads. The first lists all folders, which tells how much
 * new content there is. The second copies that content into the store. */
#include "mount/undo/helper/scan.h"

#include "common/git/programs.h"
#include "mount/undo/helper/access.h"
#include "mount/undo/helper/git_files.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/objects.h"
#include "mount/undo/helper/workers.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <dirent.h>
#include <limits.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

enum {
    NAME_LIMIT = 5000000,
    PLACEHOLDER_LIMIT = 128,
};

typedef struct root {
    node *item;
    const char *location;
    _Atomic uint64_t needed; /* an estimate of the space for its new content */
} root;

typedef struct folder_task {
    task task;
    root *root;
    node *folder;
    const node *earlier;
    int depth;
    const char *relative; /* the folder's path below the root; allocated with this task */
} folder_task;

typedef struct scanner {
    const scan_request *request;
    manifest *result;
    int64_t started;
    workers listing, storing;
    _Atomic uint64_t pending;      /* the bytes to store, for the progress line */
    _Atomic uint64_t added_before; /* objects_added() when the scan began */
} scanner;

static bool is_out_of_resources(void)
{
    return errno == ENOSPC || errno == EDQUOT || errno == EMFILE || errno == ENFILE;
}

/* ---- Listing --------------------------------------------------------------------------------- */

static void describe(const scanner *s, const struct stat *status, node *item)
{
    item->type = S_ISREG(status->st_mode)    ? NODE_FILE
                 : S_ISDIR(status->st_mode)  ? NODE_FOLDER
                 : S_ISLNK(status->st_mode)  ? NODE_SYMLINK
                 : S_ISFIFO(status->st_mode) ? NODE_FIFO
                                             : NODE_SPECIAL;
    item->mode = item->type == NODE_SYMLINK ? 0777 : status->st_mode & 07777;
    item->size = (uint64_t)status->st_size;
    item->inode = status->st_ino;
    item->mtime = nanoseconds(status->st_mtim);
    item->ctime = nanoseconds(status->st_ctim);
    /* Some file systems keep time in steps of up to two seconds. A ctime with no nanoseconds
     * suggests such a file system. */
    if (item->ctime >= s->started - (status->st_ctim.tv_nsec ? 0 : 2 * SECOND))
        item->flags |= NODE_RECENT;
    if (item->type == NODE_FILE && status->st_nlink > 1)
        item->flags |= NODE_HARD_LINKED;
}

/* Whether the file is unchanged since the earlier scan. A program cannot set ctime back, so this
 * detects even an edit that preserves the size and the mtime. */
static bool is_untouched(const node *item, const node *earlier)
{
    return earlier && !(earlier->flags & NODE_RECENT) && earlier->type == item->type &&
           earlier->size == item->size && earlier->inode == item->inode &&
           earlier->mtime == item->mtime && earlier->ctime == item->ctime;
}

/* Whether this is a file that the git plugin puts in a git dir for the length of a run, in place of
 * a missing one that it must mount read-only. */
static bool is_placeholder(int folder, const node *item)
{
    char text[PLACEHOLDER_LIMIT] = "";
    if (item->type != NODE_FILE || item->size >= sizeof text)
        return false;
    CH_AUTO_FD int fd = openat(folder, item->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, text, sizeof text - 1) == (ssize_t)item->size &&
           strlen(text) == item->size && git_is_placeholder(item->name, text);
}

static char *path_in(const folder_task *job, const char *name)
{
    return ch_format("%s%s%s", job->relative, *job->relative ? "/" : "", name);
}

static void add_folder_task(scanner *s, folder_task job, const char *relative)
{
    folder_task *copy = ch_alloc(sizeof job + strlen(relative) + 1);
    *copy = job;
    copy->relative = memcpy(copy + 1, relative, strlen(relative) + 1);
    workers_add(&s->listing, &copy->task);
}

/* Allocates the folder's children, and sets only their names. Reports errors only through errno. */
static int read_names(scanner *s, DIR *stream, node *folder)
{
    CH_AUTO_STRBUF ch_strbuf names = {0};
    uint32_t count = 0;
    for (const struct dirent *entry; errno = 0, (entry = readdir(stream));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            ch_strbuf_add(&names, entry->d_name, strlen(entry->d_name) + 1);
            count++;
        }
    }
    if (errno || !count)
        return errno ? -1 : 0;
    node *children = ch_alloc(count * sizeof *children + names.length);
    char *name = memcpy(children + count, names.data, names.length);
    for (uint32_t i = 0; i < count; i++, name += strlen(name) + 1)
        children[i].name = name;
    qsort(children, count, sizeof *children, node_compare_names);
    folder->children = children;
    folder->count = count;
    pthread_mutex_lock(&s->listing.lock);
    ch_strvec_adopt(&s->result->blocks, (char *)children);
    pthread_mutex_unlock(&s->listing.lock);
    return 0;
}

/* Fills in the children, and drops those that have vanished or are our own placeholders. */
static void describe_children(const scanner *s, const folder_task *job, int fd)
{
    node *folder = job->folder;
    if (looks_like_git_dir(folder))
        folder->flags |= NODE_GIT_DIR;
    CH_AUTO char *whole = ch_path_join(job->root->item->name, job->relative);
    CH_AUTO_STRBUF ch_strbuf path = {0};
    ch_strbuf_printf(&path, "%s/", ch_equal(whole, "/") ? "" : whole);
    size_t length = path.length;
    uint32_t kept = 0;
    EACH_CHILD (child, folder) {
        struct stat status;
        if (fstatat(fd, child->name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            describe(s, &status, child);
        else if (errno == ENOENT)
            continue;
        else
            child->type = NODE_UNREADABLE;
        if ((folder->flags & NODE_GIT_DIR) && is_placeholder(fd, child))
            continue;
        if (folder->flags & (NODE_GIT_DIR | NODE_IN_GIT_DIR))
            child->flags |= NODE_IN_GIT_DIR;
        ch_strbuf_truncate(&path, length);
        ch_strbuf_puts(&path, child->name);
        scope_mark_left_out(s->request->scope, path.data, child);
        if (child->type == NODE_FOLDER && job->depth == DEPTH_LIMIT)
            child->type = NODE_TOO_DEEP;
        folder->children[kept++] = *child;
    }
    folder->count = kept;
}

static int enter_subfolder(scanner *s, const folder_task *job, int fd, node *child,
                           const node *earlier)
{
    /* Git never edits a loose object, so if a folder such as objects/ab is unchanged, its files are
     * too. Only the scan before a run relies on this, because a sandbox could edit one. */
    if (s->request->before_run && is_untouched(child, earlier) &&
        (child->flags & NODE_IN_GIT_DIR) && strlen(child->name) == 2 &&
        ch_equal(job->folder->name, "objects")) {
        child->children = earlier->children;
        child->count = earlier->count;
        return 0;
    }
    CH_AUTO char *relative = path_in(job, child->name);
    if ((child->mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR) &&
        access_widen(job->root->location, relative, fd, child->name, child->mode) < 0 &&
        is_out_of_resources())
        return -1;
    add_folder_task(
        s, (folder_task){.root = job->root, .folder = child, earlier, .depth = job->depth + 1},
        relative);
    return 0;
}

/* Queues the subfolders for listing, and marks the new or changed files NODE_PENDING. Returns the
 * space that those files need, counting at least one block for each, or -1. */
static int64_t queue_children(scanner *s, const folder_task *job, int fd)
{
    int64_t pending = 0;
    for (node_pair pair = {{job->folder, job->earlier}}; node_pair_next(&pair);) {
        node *child = (node *)pair.left;
        if (node_is(child, NODE_FOLDER) && enter_subfolder(s, job, fd, child, pair.right) < 0)
            return -1;
        if (!node_has_content(child))
            continue;
        if (is_untouched(child, pair.right)) {
            memcpy(child->hash, pair.right->hash, HASH_SIZE);
            continue;
        }
        child->flags |= NODE_PENDING;
        pending += (int64_t)objects_space(child->size + 1);
        if (!node_has_content(pair.right) || pair.right->size != child->size)
            job->root->needed += objects_space(child->size);
    }
    return pending;
}

static void close_stream(DIR **stream)
{
    if (*stream)
        closedir(*stream);
}

static int list_folder(void *data, task *item, ch_error *err)
{
    scanner *s = data;
    CH_AUTO folder_task *job = (folder_task *)item;
    if (s->listing.failed || s->listing.done > NAME_LIMIT) {
        job->folder->type = NODE_TOO_LARGE;
        return !s->request->before_run
                   ? 0
                   : ch_fail(err, "there are more than %d files; start in a smaller folder",
                             NAME_LIMIT);
    }
    int fd = access_open_folder(job->root->location, job->relative, false);
    CH_CLEANUP(close_stream) DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream || read_names(s, stream, job->folder) < 0) {
        job->folder->type = NODE_UNREADABLE;
        return is_out_of_resources() ? ch_fail_errno(err, "cannot list %s", job->relative) : 0;
    }
    describe_children(s, job, fd);
    workers_advance(&s->listing, job->folder->count);
    int64_t pending = queue_children(s, job, fd);
    if (pending < 0)
        return ch_fail_errno(err, "cannot write to the snapshot store");
    s->pending += (uint64_t)pending;
    if (pending)
        workers_add(&s->storing, &CH_TAKE(job)->task);
    return 0;
}

static void list_root(scanner *s, root *place)
{
    struct stat status;
    if (lstat(place->location, &status) < 0 || !S_ISDIR(status.st_mode)) {
        place->item->type = NODE_UNREADABLE;
        return;
    }
    describe(s, &status, place->item);
    if (access(place->location, R_OK | X_OK) < 0)
        (void)access_widen(place->location, "", AT_FDCWD, place->location, status.st_mode);
    const node *earlier = node_child(&s->request->earlier->top, place->item->name);
    add_folder_task(s, (folder_task){.root = place, .folder = place->item, earlier}, "");
}

/* ---- Storing --------------------------------------------------------------------------------- */

/* Returns 0 on success, 1 if the file cannot be read, or -1 if the store cannot be written. */
static int store_content(const folder_task *job, int folder, node *item)
{
    if (item->type == NODE_SYMLINK) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(folder, item->name, target, sizeof target);
        return length < 0 ? 1 : objects_add_bytes(target, (size_t)length, item);
    }
    CH_AUTO_FD int fd = access_open_file(job->root->location, job->relative, folder, item->name);
    if (fd < 0)
        return is_out_of_resources() ? -1 : 1;
    return objects_add_file(fd, item);
}

/* Whether the file may be stored. Before a run, check_budget() has already decided. A file with the
 * same size as before is probably in the store already, and so is not held to the budget. */
static bool fits_in_budget(const scanner *s, const node *item, const node *earlier)
{
    return s->request->before_run || (node_has_content(earlier) && earlier->size == item->size) ||
           objects_added() - s->added_before + item->size <= s->request->budget;
}

static int store_folder(void *data, task *item, ch_error *err)
{
    scanner *s = data;
    CH_AUTO folder_task *job = (folder_task *)item;
    if (s->storing.failed || node_is_left_out(job->root->item))
        return 0;
    CH_AUTO_FD int fd = access_open_folder(job->root->location, job->relative, false);
    EACH_CHILD (child, job->folder) {
        if (!(child->flags & NODE_PENDING))
            continue;
        child->flags &= (uint8_t)~NODE_PENDING;
        workers_advance(&s->storing, objects_space(child->size + 1));
        if (!fits_in_budget(s, child, node_child(job->earlier, child->name))) {
            child->type = NODE_TOO_LARGE;
            continue;
        }
        int result = store_content(job, fd, child);
        if (result < 0) {
            CH_AUTO char *relative = path_in(job, child->name);
            return ch_fail_errno(err, "cannot save a copy of %s", relative);
        }
        if (result > 0)
            child->type = NODE_UNREADABLE;
    }
    return 0;
}

/* Before a run, fails if the project, which is the first root, exceeds the budget. Another root
 * that exceeds it is left out, except for a private copy, which needs all its roots. */
static int check_budget(const scan_request *request, root *roots, ch_error *err)
{
    uint64_t left = request->budget;
    for (size_t i = 0; request->before_run && i < request->scope->roots.count; i++) {
        if (roots[i].needed <= left) {
            left -= roots[i].needed;
        } else if (i > 0 && !request->scope->without_git) {
            *roots[i].item = (node){.type = NODE_TOO_LARGE, .name = roots[i].item->name};
        } else {
            CH_AUTO char *needed = shown_size(roots[i].needed);
            CH_AUTO char *allowed = shown_size(left);
            return ch_fail(err, "it needs %s, and only %s %s", needed, allowed,
                           request->budget_advice);
        }
    }
    return 0;
}

int scan(const scan_request *request, manifest *result, ch_error *err)
{
    const scope *covered = request->scope;
    struct timespec now;
    clock_gettime(CH_FILE_CLOCK, &now);
    scanner s = {.request = request,
                 .result = result,
                 .started = nanoseconds(now),
                 .added_before = objects_added(),
                 .listing = WORKERS(.run = list_folder, .data = &s, .work = "looking at files"),
                 .storing = WORKERS(.run = store_folder, .data = &s, .work = "saving files")};
    node *top = &result->top;
    top->count = (uint32_t)covered->roots.count;
    top->children = manifest_new_nodes(result, top->count);
    for (size_t i = 0; i < top->count; i++) {
        char *name = ch_copy(covered->roots.items[i]);
        ch_strvec_adopt(&result->blocks, name);
        top->children[i].name = name;
    }
    if (top->count)
        qsort(top->children, top->count, sizeof(node), node_compare_names);
    CH_AUTO root *roots = ch_alloc((top->count + 1) * sizeof *roots);
    for (size_t i = 0; i < top->count; i++) {
        roots[i].item = (node *)node_child(top, covered->roots.items[i]);
        roots[i].location = scope_location(covered, covered->roots.items[i]);
        list_root(&s, &roots[i]);
    }
    /* After a failure the second pass still runs, but only to free its tasks and return the
     * error. */
    s.storing.failed = workers_run(&s.listing, err) < 0 || check_budget(request, roots, err) < 0;
    if (s.storing.failed)
        s.storing.error = *err;
    s.storing.total = s.pending;
    return workers_run(&s.storing, err);
}
