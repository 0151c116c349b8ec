/* Lists, reads and writes the files below one folder, for copy-files and copy-peer. */
#include "folder.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <dirent.h>
#include <limits.h>
#include <time.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

enum {
    BILLION = 1000 * 1000 * 1000,
    CLOCK_TICK_NS = 20 * 1000 * 1000, /* file times are no coarser than this on Linux */
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    FILE_FLAGS = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
};

/* ---- Parents --------------------------------------------------------------------------------- */

void folder_forget_parent(struct folder *folder)
{
    if (!folder->parent_path)
        return;
    if (folder->mode_to_restore)
        (void)fchmod(folder->parent, folder->mode_to_restore);
    folder->mode_to_restore = 0;
    ch_close(&folder->parent);
    free(CH_TAKE(folder->parent_path));
}

void folder_close(struct folder *folder)
{
    folder_forget_parent(folder);
    ch_close(&folder->root);
}

static int walk_down(const struct folder *folder, const char *path, bool make)
{
    CH_AUTO char *names = ch_copy(path);
    CH_AUTO_FD int at = fcntl(folder->root, F_DUPFD_CLOEXEC, 0);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        CH_AUTO_FD int above = ch_take_fd(&at);
        at = openat(above, name, FOLDER_FLAGS);
        if (at < 0 && errno == ENOENT && make && mkdirat(above, name, 0755) == 0)
            at = openat(above, name, FOLDER_FLAGS);
        if (at < 0)
            return -1;
        struct stat status;
        if (folder->is_forbidden &&
            (fstat(at, &status) < 0 || folder->is_forbidden(folder->data, &status))) {
            errno = EPERM;
            return -1;
        }
    }
    return ch_take_fd(&at);
}

int folder_parent(struct folder *folder, const char *path, bool writing)
{
    const char *slash = strrchr(path, '/');
    CH_AUTO char *wanted = ch_copy_n(path, slash ? (size_t)(slash - path) : 0);
    if (ch_equal(wanted, folder->parent_path))
        return folder->parent;
    folder_forget_parent(folder);
    if ((folder->parent = walk_down(folder, wanted, writing)) < 0)
        return -1;
    folder->parent_path = CH_TAKE(wanted);
    struct stat status;
    if (writing && fstat(folder->parent, &status) == 0 && !(status.st_mode & S_IWUSR) &&
        fchmod(folder->parent, status.st_mode | S_IWUSR) == 0)
        folder->mode_to_restore = status.st_mode;
    return folder->parent;
}

/* ---- Facts ----------------------------------------------------------------------------------- */

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * BILLION + (uint64_t)time.tv_nsec);
}

struct file_facts facts_of(const struct stat *status)
{
    mode_t mode = status->st_mode & (S_IFMT | 0777);
    if (S_ISDIR(mode))
        return (struct file_facts){.mode = mode};
    if (!S_ISREG(mode) && !S_ISLNK(mode))
        return (struct file_facts){0};
    return (struct file_facts){S_ISLNK(mode) ? mode | 0777 : mode, (uint64_t)status->st_size,
                               nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
}

struct file_facts facts_at(int parent, const char *name)
{
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ? (struct file_facts){0}
                                                                   : facts_of(&status);
}

bool facts_match(const struct file_facts *left, const struct file_facts *right)
{
    return left->mode == right->mode && left->size == right->size && left->mtime == right->mtime;
}

/* ---- Listing --------------------------------------------------------------------------------- */

static mode_t owner_needs(uint64_t mode)
{
    return S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
}

/* A folder that cannot be listed must never look like one that was emptied. */
static void list_below(int parent, const char *name, ch_strbuf *path, int depth,
                       struct listing *listing)
{
    int fd = depth < DEPTH_LIMIT ? openat(parent, name, FOLDER_FLAGS) : -1;
    DIR *names = fd < 0 ? NULL : fdopendir(fd);
    if (!names) {
        if (listing->unlock && depth < DEPTH_LIMIT && errno != ENOENT && errno != ENOTDIR)
            fail_errno("cannot list %s", ch_strbuf_text(path));
        listing->left_out++;
        return;
    }
    size_t length = path->length;
    const struct dirent *item;
    while (errno = 0, (item = readdir(names))) {
        const char *own = item->d_name;
        if (ch_equal(own, ".") || ch_equal(own, "..") || ch_skip_prefix(own, PARTIAL_FILE))
            continue;
        struct file_facts facts = facts_at(fd, own);
        if (errno && errno != ENOENT && listing->unlock)
            fail_errno("cannot look at %s%s", ch_strbuf_text(path), own);
        mode_t needed = owner_needs(facts.mode);
        if (facts.mode && listing->unlock && (facts.mode & needed) != needed &&
            fchmodat(fd, own, (facts.mode & 0777) | needed, AT_SYMLINK_NOFOLLOW) == 0)
            facts = facts_at(fd, own);
        ch_strbuf_puts(path, own);
        if (facts.mode && listing->visit(listing->data, path->data, &facts) &&
            S_ISDIR(facts.mode)) {
            ch_strbuf_puts(path, "/");
            list_below(fd, own, path, depth + 1, listing);
        }
        ch_strbuf_truncate(path, length);
    }
    if (errno)
        fail_errno("cannot list %s", ch_strbuf_text(path));
    closedir(names);
}

void folder_list(struct folder *folder, struct listing *listing)
{
    CH_AUTO_STRBUF ch_strbuf path = {0};
    folder_forget_parent(folder);
    list_below(folder->root, ".", &path, 0, listing);
}

/* ---- Content --------------------------------------------------------------------------------- */

static struct frame content;

/* A file that changed within the last clock tick could change again and keep its ctime. Report the
 * ctime 1 for it, which no real file has, so that it counts as changed the next time too. */
static int64_t trusted_ctime(int64_t ctime)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ctime > nanoseconds(now) - CLOCK_TICK_NS ? 1 : ctime;
}

bool file_send(const struct outgoing *file, FILE *out, struct file_facts *sent)
{
    int parent = file->parent;
    const char *name = file->name;
    struct stat status;
    CH_AUTO_FD int fd = openat(parent, name, O_RDONLY | FILE_FLAGS);
    ssize_t length = 0;
    if (fd >= 0) {
        if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
            return false;
        *sent = facts_of(&status);
    } else {
        *sent = facts_at(parent, name);
        if (!S_ISLNK(sent->mode) ||
            (length = readlinkat(parent, name, content.bytes, PATH_MAX)) < 0)
            return false;
    }
    struct file_facts told = *sent;
    told.ctime = file->ctime ? *file->ctime : trusted_ctime(sent->ctime);
    frame_write_entry(out, FRAME_PUT, file->flags, &told, file->path);
    if (fd < 0)
        frame_write(out, FRAME_DATA, 0, content.bytes, (size_t)length);
    /* Send no more than the announced size. A file that grows meanwhile is copied again the next
     * time, since its size has changed. */
    for (uint64_t left = fd < 0 ? 0 : sent->size; left; left -= (uint64_t)length) {
        length = read(fd, content.bytes, left < FRAME_LIMIT ? left : FRAME_LIMIT);
        if (length < 0)
            fail_errno("cannot read %s", file->path);
        if (length == 0)
            break;
        frame_write(out, FRAME_DATA, 0, content.bytes, (size_t)length);
    }
    frame_write(out, FRAME_END, 0, NULL, 0);
    return true;
}

void file_skip(FILE *in)
{
    while (frame_read_either(in, &content, FRAME_DATA, FRAME_END))
        continue;
}

static int create_file(int parent, const char *name, bool in_place)
{
    int flags = O_WRONLY | O_CREAT | FILE_FLAGS | (in_place ? O_TRUNC : O_EXCL);
    int fd = openat(parent, name, flags, 0600);
    if (fd >= 0 || (errno != EEXIST && errno != EACCES && errno != ELOOP))
        return fd;
    if (errno == EACCES)
        (void)fchmodat(parent, name, 0600, AT_SYMLINK_NOFOLLOW);
    else
        (void)unlinkat(parent, name, 0);
    return openat(parent, name, flags, 0600);
}

void file_receive(FILE *in, int parent, const char *name, const struct file_facts *facts,
                  bool in_place)
{
    /* Round down, so that the nanoseconds are not negative for a time before 1970. */
    int64_t fraction = (facts->mtime % BILLION + BILLION) % BILLION;
    time_t seconds = facts->mtime / BILLION - (facts->mtime % BILLION < 0);
    const struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {seconds, fraction}};
    if (S_ISLNK(facts->mode)) {
        frame_expect(in, &content, FRAME_DATA);
        (void)unlinkat(parent, name, 0);
        if (symlinkat(content.bytes, parent, name) < 0)
            fail_errno("cannot make the symlink %s", name);
        (void)utimensat(parent, name, times, AT_SYMLINK_NOFOLLOW);
        frame_expect(in, &content, FRAME_END);
        return;
    }
    CH_AUTO_FD int fd = create_file(parent, name, in_place);
    if (fd < 0)
        fail_errno("cannot make %s", name);
    while (frame_read_either(in, &content, FRAME_DATA, FRAME_END))
        if (ch_write_all(fd, content.bytes, content.header.length) < 0)
            fail_errno("cannot write %s", name);
    if (fchmod(fd, (facts->mode & 0777) | S_IRUSR) < 0 || futimens(fd, times) < 0)
        fail_errno("cannot set the mode and time of %s", name);
}

int folder_make(int parent, const char *name, const struct file_facts *facts)
{
    if (mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
        return -1;
    CH_AUTO_FD int fd = openat(parent, name, FOLDER_FLAGS);
    return fd < 0 ? -1 : fchmod(fd, (facts->mode & 0777) | owner_needs(facts->mode));
}

int file_remove(int parent, const char *name)
{
    int flags = S_ISDIR(facts_at(parent, name).mode) ? AT_REMOVEDIR : 0;
    return unlinkat(parent, name, flags) < 0 && errno != ENOENT ? -1 : 0;
}
