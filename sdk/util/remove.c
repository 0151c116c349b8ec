/* Removes a tree that a sandbox could write, which may have any depth, modes and symlinks. */
#include "util/file.h"

#include "util/text.h"

#include <dirent.h>

/* A folder at this depth is moved to the top of the tree and removed from there. That limits the
 * use of stack and descriptors. */
enum {
    DEEPEST = 64
};

struct removal {
    int top;        /* the descriptor of the tree's top folder */
    unsigned moved; /* how many folders have been moved there */
};

static int remove_at(struct removal *removal, int parent, const char *name, int depth);

static int empty_folder(struct removal *removal, int fd, int depth)
{
    DIR *folder = fdopendir(fd);
    if (!folder) {
        ch_close(&fd);
        return -1;
    }
    int cause = 0;
    for (const struct dirent *item; (item = readdir(folder));)
        if (!ch_equal(item->d_name, ".") && !ch_equal(item->d_name, "..") &&
            remove_at(removal, fd, item->d_name, depth + 1) < 0)
            cause = errno;
    closedir(folder);
    errno = cause;
    return cause ? -1 : 0;
}

static int move_to_top(struct removal *removal, int parent, const char *name)
{
    CH_AUTO char *fresh = ch_format(".deep-%ld-%u", (long)getpid(), removal->moved++);
    return renameat(parent, name, removal->top, fresh);
}

static int remove_at(struct removal *removal, int parent, const char *name, int depth)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    if (!S_ISDIR(status.st_mode))
        return unlinkat(parent, name, 0);
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0)
        return 0;
    if ((status.st_mode & S_IRWXU) != S_IRWXU &&
        fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (depth == DEEPEST)
        return move_to_top(removal, parent, name);
    unsigned moved_before;
    do {
        moved_before = removal->moved;
        int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (depth == 0)
            removal->top = fd;
        if (fd < 0 || empty_folder(removal, fd, depth) < 0)
            return -1;
    } while (depth == 0 && removal->moved != moved_before);
    return unlinkat(parent, name, AT_REMOVEDIR);
}

int ch_remove_tree(const char *path, ch_error *err)
{
    struct removal removal = {.top = -1};
    if (remove_at(&removal, AT_FDCWD, path, 0) < 0)
        return ch_fail_errno(err, "cannot remove %s", path);
    return 0;
}
