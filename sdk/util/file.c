#include "util/file.h"

#include "util/path.h"
#include "util/text.h"

#include <dirent.h>
#include <sys/file.h>

bool ch_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool ch_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int ch_read_all(int fd, size_t limit, ch_strbuf *content)
{
    char chunk[16384];
    ch_strbuf_puts(content, "");
    for (size_t total = 0;;) {
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return (int)got;
        total += (size_t)got;
        if (total > limit) {
            errno = EFBIG;
            return -1;
        }
        ch_strbuf_add(content, chunk, (size_t)got);
    }
}

int ch_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t put = write(fd, (const char *)bytes + done, length - done);
        if (put < 0 && errno != EINTR)
            return -1;
        done += put > 0 ? (size_t)put : 0;
    }
    return 0;
}

static int read_regular(int fd, const char *path, size_t limit, ch_strbuf *content, ch_error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return ch_fail(err, "%s: it is not a regular file", path);
    if (ch_read_all(fd, limit, content) == 0)
        return 1;
    if (errno == EFBIG)
        return ch_fail(err, "%s: it is larger than the limit of %zu bytes", path, limit);
    return ch_fail_errno(err, "cannot read %s", path);
}

int ch_read_file(const char *path, size_t limit, ch_strbuf *content, ch_error *err)
{
    CH_AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : ch_fail_errno(err, "cannot read %s", path);
    return read_regular(fd, path, limit, content, err);
}

int ch_read_below(const char *root, const char *relative, size_t limit, ch_strbuf *content,
                  ch_error *err)
{
    CH_AUTO_FD int fd = ch_open_below(root, relative, O_RDONLY, 0, err);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
    CH_AUTO char *path = ch_path_join(root, relative);
    return read_regular(fd, path, limit, content, err);
}

/* One step of ch_open_below(). A symlink gives ELOOP, whatever the flags. */
static int open_step(int folder, const char *name, int flags, mode_t mode)
{
    if (ch_equal(name, "..")) {
        errno = EXDEV;
        return -1;
    }
    if ((flags & O_CREAT) && (flags & O_DIRECTORY)) {
        (void)mkdirat(folder, name, mode); /* if it matters, the open fails too */
        flags &= ~O_CREAT;
    }
    int fd = openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode);
    struct stat status;
    if (fd < 0 && errno == ENOTDIR && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        errno = S_ISLNK(status.st_mode) ? ELOOP : ENOTDIR;
    return fd;
}

int ch_open_below(const char *root, const char *relative, int flags, mode_t mode, ch_error *err)
{
    CH_AUTO_FD int fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (const char *at = relative + strspn(relative, "/"); fd >= 0 && *at;) {
        size_t length = strcspn(at, "/");
        CH_AUTO char *name = ch_copy_n(at, length);
        at += length + strspn(at + length, "/");
        CH_AUTO_FD int folder = ch_take_fd(&fd);
        fd = *at ? open_step(folder, name, O_RDONLY | O_DIRECTORY | (flags & O_CREAT), 0777)
                 : open_step(folder, name, flags, mode);
    }
    if (fd >= 0)
        return ch_take_fd(&fd);
    if (errno == ELOOP)
        return ch_fail(err, "%s/%s: a link is not followed here; remove it", root, relative);
    return ch_fail_errno(err, "cannot open %s/%s", root, relative);
}

static int replace_at(int folder, const char *name, const void *bytes, size_t length, mode_t mode,
                      bool durable)
{
    struct stat old;
    bool existed = fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode);
    CH_AUTO char *draft = ch_format(".%.200s.%ld.new", name, (long)getpid());
    (void)unlinkat(folder, draft, 0);
    CH_AUTO_FD int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return -1;
    if ((!existed || fchmod(fd, old.st_mode & 0777) == 0) && ch_write_all(fd, bytes, length) == 0 &&
        (!durable || fsync(fd) == 0) && renameat(folder, draft, folder, name) == 0)
        return 0;
    int saved = errno;
    (void)unlinkat(folder, draft, 0);
    errno = saved;
    return -1;
}

int ch_write_below(const char *root, const char *relative, const void *bytes, size_t length,
                   mode_t mode, bool durable, ch_error *err)
{
    const char *name = ch_path_name(relative);
    CH_AUTO char *parent = ch_copy_n(relative, (size_t)(name - relative));
    CH_AUTO_FD int folder =
        ch_open_below(root, parent, O_RDONLY | O_DIRECTORY | O_CREAT, 0777, err);
    if (folder < 0)
        return -1;
    if (replace_at(folder, name, bytes, length, mode, durable) < 0)
        return ch_fail_errno(err, "cannot write %s/%s", root, relative);
    return 0;
}

int ch_write_file(const char *path, const char *text, mode_t mode, bool durable, ch_error *err)
{
    CH_AUTO char *real = ch_path_resolve(path);
    CH_AUTO char *folder = ch_path_parent(real);
    if (ch_make_folders(folder, mode & 0077 ? 0777 : 0700, err) < 0)
        return -1;
    return ch_write_below(folder, ch_path_name(real), text, strlen(text), mode, durable, err);
}

int ch_make_folders(const char *path, mode_t mode, ch_error *err)
{
    if (ch_is_folder(path))
        return 0;
    CH_AUTO char *parent = ch_path_parent(path);
    if (!ch_equal(parent, path) && ch_make_folders(parent, mode, err) < 0)
        return -1;
    int cause = mkdir(path, mode) < 0 ? errno : 0;
    if (!cause || ch_is_folder(path))
        return 0;
    errno = cause;
    return ch_fail_errno(err, "cannot make the folder %s", path);
}

int ch_list_folder(const char *path, ch_strvec *names, ch_error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? 0 : ch_fail_errno(err, "cannot list %s", path);
    for (const struct dirent *item; (item = readdir(folder));)
        if (!ch_equal(item->d_name, ".") && !ch_equal(item->d_name, ".."))
            ch_strvec_push(names, item->d_name);
    closedir(folder);
    ch_strvec_sort(names);
    return 0;
}

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool ch_list_real_folders(const char *folder, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    if (!is_real_folder(folder) || ch_list_folder(folder, &names, &ignored) < 0)
        return false;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        if (is_real_folder(path))
            ch_strvec_push(paths, path);
    }
    return true;
}

int ch_lock_file(const char *path, int operation, ch_error *err)
{
    CH_AUTO_FD int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, operation) < 0)
        return ch_fail_errno(err, "cannot lock %s", path);
    return ch_take_fd(&fd);
}
