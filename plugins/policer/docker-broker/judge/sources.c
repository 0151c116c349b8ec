#include "sources.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"

static bool same_file(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/* A file system that ignores letter case gives a masked file more names than the view knows. */
static bool is_masked(const struct view *view, const struct view_mount *mount, int fd)
{
    struct stat opened;
    struct stat covered;
    if (fstat(fd, &opened) < 0)
        return true;
    for (size_t i = 0; i < view->count; i++) {
        const char *below = ch_path_below(view->mounts[i].target, mount->target);
        if (below && *below && fstatat(mount->fd, below, &covered, AT_SYMLINK_NOFOLLOW) == 0 &&
            same_file(&opened, &covered))
            return true;
    }
    return false;
}

static int open_piece(const struct view *view, const struct piece *piece, bool create,
                      ch_error *err)
{
    CH_AUTO_FD int fd = fcntl(piece->mount->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return ch_fail(err, "its mount could not be opened on the host");
    for (const char *rest = piece->within; *rest; rest += strspn(rest, "/")) {
        CH_AUTO char *name = ch_copy_n(rest, strcspn(rest, "/"));
        rest += strlen(name);
        if (create && piece->mount->access == CH_ACCESS_READ_WRITE)
            (void)mkdirat(fd, name, 0777);
        CH_AUTO_FD int parent = fd;
        fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd < 0 && errno == ELOOP)
            return ch_fail(err, "%s is a link; give the real path", name);
        if (fd < 0)
            return ch_fail_errno(err, "%s", name);
        if (is_masked(view, piece->mount, fd))
            return ch_fail(err, "%s is another name for a protected path", name);
    }
    return ch_take_fd(&fd);
}

static int hold_folder_open(struct sources *sources, int *fd, const struct stat *status,
                            struct source *source, ch_error *err)
{
    if (!sources->can_hold_folders)
        return ch_fail(err,
                       "only Docker running as root on this kernel can bind a folder that the "
                       "sandbox could swap for a link; bind a whole mount, such as the project");
    size_t index = 0;
    for (struct stat held; index < sources->held_count; index++)
        if (fstat(sources->held[index], &held) == 0 && same_file(&held, status))
            break;
    if (index == HELD_LIMIT)
        return ch_fail(err, "a run can bind at most %d different folders", HELD_LIMIT);
    if (index == sources->held_count)
        sources->held[sources->held_count++] = ch_take_fd(fd);
    source->kind = SOURCE_HELD;
    source->path = ch_format("/proc/%ld/fd/%d", (long)getpid(), sources->held[index]);
    return 0;
}

static int copy_file(struct sources *sources, int fd, mode_t mode, struct source *source,
                     ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf content = {0};
    if (lseek(fd, 0, SEEK_SET) < 0 || ch_read_all(fd, COPY_LIMIT, &content) < 0)
        return ch_fail_errno(err, "a single file is bound as a copy of at most %d MiB",
                             COPY_LIMIT >> 20);
    CH_AUTO char *digest = ch_digest(ch_strbuf_text(&content), content.length);
    CH_AUTO char *name = ch_format("%s-%o", digest, (unsigned)mode);
    CH_AUTO char *path = ch_path_join(sources->copies, name);
    if (!ch_exists(path)) {
        if (sources->copied + content.length > COPIES_LIMIT)
            return ch_fail(err, "a run can bind at most %d MiB of single files",
                           COPIES_LIMIT >> 20);
        CH_AUTO_FD int out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (out < 0 || ch_write_all(out, content.data, content.length) < 0 ||
            fchmod(out, mode) < 0) {
            ch_error_from_errno(err, "cannot copy it");
            unlink(path);
            return -1;
        }
        sources->copied += content.length + BUFSIZ;
    }
    source->kind = SOURCE_COPY;
    source->path = CH_TAKE(path);
    return 0;
}

int sources_find(struct sources *sources, const struct view *view, const struct piece *piece,
                 bool create, struct source *source, ch_error *err)
{
    struct stat status;
    if (!*piece->within && view_is_fixed(view, piece->mount)) {
        *source = (struct source){SOURCE_FIXED, ch_copy(piece->mount->source),
                                  ch_is_folder(piece->mount->source)};
        return 0;
    }
    CH_AUTO_FD int fd = open_piece(view, piece, create && sources->can_hold_folders, err);
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return ch_fail(err, "it is neither a folder nor a regular file");
    source->folder = S_ISDIR(status.st_mode);
    return source->folder ? hold_folder_open(sources, &fd, &status, source, err)
                          : copy_file(sources, fd, status.st_mode & 0777, source, err);
}

void sources_close(struct sources *sources)
{
    while (sources->held_count)
        ch_close(&sources->held[--sources->held_count]);
}
