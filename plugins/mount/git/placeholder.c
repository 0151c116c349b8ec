/* A path must exist before it can be mounted read-only. So where git would read a file that is
 * missing, we create a harmless placeholder.
 *
 * Deleting a placeholder would also remove the mount on it in every other sandbox. So each run
 * holds a shared lock on it, and the last run to end deletes it, even if a killed run created
 * it. */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/file.h>

enum {
    ATTEMPTS = 200,
    PAUSE_MICROSECONDS = 10000,
};

struct placeholder {
    char *root, *folder; /* `folder` is relative to `root` */
    const char *name, *text;
    int fd;
};

static bool holds_text(int fd, const char *text)
{
    char content[64];
    ssize_t length = pread(fd, content, sizeof content, 0);
    return length == (ssize_t)strlen(text) && memcmp(content, text, (size_t)length) == 0;
}

/* Creates the file atomically, since git fails on an empty commondir. An existing file is kept. */
static int create(int folder, const char *name, const char *text)
{
    CH_AUTO char *draft = ch_format(".%s.%ld.new", name, (long)getpid());
    (void)unlinkat(folder, draft, 0);
    CH_AUTO_FD int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || fchmod(fd, 0644) < 0)
        return -1;
    int result = ch_write_all(fd, text, strlen(text));
    if (result == 0 && linkat(folder, draft, folder, name, 0) < 0 && errno != EEXIST)
        result = renameat(folder, draft, folder, name); /* a file system without hard links */
    int cause = errno;
    (void)unlinkat(folder, draft, 0);
    errno = cause;
    return result;
}

/* Creates the placeholder if it is missing, and leaves it locked in held->fd. That stays -1 if the
 * file is a real one of the user's. On failure it returns -1 and sets errno. */
static int hold(int folder, struct placeholder *held)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        CH_AUTO_FD int fd =
            openat(folder, held->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct stat status;
        if (fd < 0) {
            if (errno != ENOENT || create(folder, held->name, held->text) < 0)
                return -1;
        } else if (!holds_text(fd, held->text)) {
            return 0;
        } else if (flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
            usleep(PAUSE_MICROSECONDS);
        } else if (fstat(fd, &status) == 0 && status.st_nlink > 0) {
            held->fd = ch_take_fd(&fd);
            return 0;
        }
    }
    errno = EWOULDBLOCK;
    return -1;
}

static int fill_file(git_state *state, int folder, struct placeholder held)
{
    if (hold(folder, &held) < 0)
        return -1;
    if (held.fd < 0)
        return 0;
    held.root = ch_copy(held.root);
    held.folder = ch_copy(held.folder);
    state->placeholders = ch_resize(state->placeholders, state->placeholder_count + 1, sizeof held);
    state->placeholders[state->placeholder_count++] = held;
    return 0;
}

/* Returns 1 if there is now a file or folder to mount on, or -1. Returns 0 if the folder is one
 * that neither we nor the sandbox can write to, so that no mount is needed. */
static int fill(const ch_host *host, const char *root, const char *path, ch_error *err)
{
    const char *name = ch_path_name(path);
    CH_AUTO char *top = ch_copy(root);
    CH_AUTO char *relative = ch_copy(ch_path_below(path, root));
    relative[strlen(relative) - strlen(name)] = '\0';
    CH_AUTO_FD int folder = ch_open_below(root, relative, O_RDONLY | O_DIRECTORY, 0, err);
    if (folder < 0)
        return -1;
    int result = ch_equal(name, "hooks") && !ch_exists(path) ? mkdirat(folder, name, 0777) : 0;
    const char *text = git_placeholder_text(name);
    if (text)
        result =
            fill_file(host->state, folder, (struct placeholder){top, relative, name, text, -1});
    int cause = errno;
    struct stat status;
    if (result == 0 || cause == EEXIST || cause == EROFS ||
        (cause == EACCES && fstat(folder, &status) == 0 && status.st_uid != getuid()))
        return ch_exists(path);
    errno = cause;
    return ch_fail_errno(err, "cannot protect %s", path);
}

/* Writes the files that replace_with_text() added to the plan. */
static int write_replacement_files(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const ch_strvec *texts = &((git_state *)host->state)->replacement_texts;
    for (size_t i = 0; i < texts->count; i++) {
        CH_AUTO char *name = ch_format("git/%zu", i);
        if (ch_write_below(host->place(plan)->share, name, texts->items[i], strlen(texts->items[i]),
                           0644, false, err) < 0)
            return -1;
    }
    return 0;
}

/* Returns the source of the outermost of the user's mounts that holds the path. The sandbox cannot
 * replace that folder, so it is a safe place from which to open the path. */
static const char *root_of(const ch_host *host, const ch_plan *plan, const char *path)
{
    const char *root = NULL;
    CH_EACH (ch_mount, mount, host, plan)
        if (tree_is_users(mount) && !ch_equal(path, mount->source) &&
            ch_path_below(path, mount->source) && (!root || strlen(mount->source) < strlen(root)))
            root = mount->source;
    return root;
}

int placeholders_fill(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (write_replacement_files(host, plan, err) < 0)
        return -1;
    CH_EACH (ch_mount, mount, host, plan) {
        if (!(mount->entry.flags & CH_ENTRY_PENDING) || !ch_equal(mount->entry.role, CH_ROLE_COVER))
            continue;
        const char *root = mount->stands_for ? NULL : root_of(host, plan, mount->source);
        int needed = root ? fill(host, root, mount->source, err) : 1;
        ch_mount filled = *mount;
        filled.entry.flags &= ~(uint32_t)CH_ENTRY_PENDING;
        if (needed < 0 ||
            (needed && host->replace(host, plan, &mount->entry, &filled.entry, err) < 0))
            return -1;
        if (!needed)
            host->remove(plan, &mount->entry);
    }
    return 0;
}

static void remove_if_last(const struct placeholder *held)
{
    ch_error ignored;
    struct stat ours, there;
    CH_AUTO_FD int folder =
        ch_open_below(held->root, held->folder, O_RDONLY | O_DIRECTORY, 0, &ignored);
    if (folder >= 0 && flock(held->fd, LOCK_EX | LOCK_NB) == 0 && fstat(held->fd, &ours) == 0 &&
        fstatat(folder, held->name, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
        ours.st_ino == there.st_ino && holds_text(held->fd, held->text))
        (void)unlinkat(folder, held->name, 0);
}

void placeholders_release(const ch_host *host)
{
    git_state *state = host->state;
    for (size_t i = 0; i < state->placeholder_count; i++) {
        struct placeholder *held = &state->placeholders[i];
        remove_if_last(held);
        ch_close(&held->fd);
        free(held->root);
        free(held->folder);
    }
    free(CH_TAKE(state->placeholders));
    state->placeholder_count = 0;
}
