#include "mount/undo/helper/access.h"

#include "mount/undo/fields.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <pthread.h>

#define JOURNAL "modes"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* An entry of the journal is three strings in a row. */
enum {
    ROOT,
    RELATIVE,
    MODE, /* with the type, as six octal digits */
    ENTRY_SIZE,
};

static const char *store_folder;
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER;

/* Whether the root's path contains no symlink. Each thread remembers the last root that passed,
 * because realpath() costs a system call for each component. */
static bool is_resolved(const char *root)
{
    static _Thread_local char checked[4096];
    if (ch_equal(root, checked))
        return true;
    CH_AUTO char *real = realpath(root, NULL);
    if (real && !ch_equal(real, root))
        errno = ELOOP;
    (void)snprintf(checked, sizeof checked, "%s", ch_equal(real, root) ? root : "");
    return *checked;
}

int access_open_folder(const char *root, const char *relative, bool create)
{
    CH_AUTO char *names = ch_copy(relative);
    char *rest = NULL;
    int fd = is_resolved(root) ? open(root, FOLDER_FLAGS) : -1;
    for (char *name = strtok_r(names, "/", &rest); name && fd >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        CH_AUTO_FD int parent = fd;
        fd = openat(parent, name, FOLDER_FLAGS);
        if (fd < 0 && errno == ENOENT && create && mkdirat(parent, name, 0777) == 0)
            fd = openat(parent, name, FOLDER_FLAGS);
    }
    return fd;
}

static int write_entry(const char *root, const char *relative, mode_t mode)
{
    CH_AUTO char *path = ch_path_join(store_folder, JOURNAL);
    CH_AUTO_STRBUF ch_strbuf entry = {0};
    CH_AUTO char *octal = ch_format("%06o", (unsigned)mode);
    CH_EACH_STRING (part, CH_LIST(root, relative, octal))
        ch_strbuf_add(&entry, part, strlen(part) + 1);
    CH_AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return fd < 0 ? -1 : ch_write_all(fd, entry.data, entry.length);
}

int access_record_mode(const char *root, const char *relative, mode_t mode)
{
    return write_entry(root, relative, S_IFDIR | (mode & 07777));
}

int access_widen(const char *root, const char *relative, int parent, const char *name, mode_t mode)
{
    if (!is_resolved(root) || access_record_mode(root, relative, mode) < 0)
        return -1;
    return fchmodat(parent, name, (mode & 07777) | S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

static int open_regular(int parent, const char *name)
{
    CH_AUTO_FD int fd =
        openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = ENOENT;
    return S_ISREG(status.st_mode) ? ch_take_fd(&fd) : -1;
}

static int open_unreadable(const char *root, const char *relative, int parent, const char *name)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    mode_t mode = status.st_mode & 07777;
    errno = EACCES;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        write_entry(root, relative, status.st_mode) < 0 ||
        fchmodat(parent, name, mode | S_IRUSR, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    CH_AUTO_FD int fd = open_regular(parent, name);
    (void)fchmodat(parent, name, mode, AT_SYMLINK_NOFOLLOW);
    /* The mode is back already, so override the first entry with one that changes nothing. The
     * first could otherwise be applied to a new file that a merge puts at this path. */
    return write_entry(root, relative, status.st_mode | S_IRUSR) < 0 ? -1 : ch_take_fd(&fd);
}

int access_open_file(const char *root, const char *folder, int parent, const char *name)
{
    int fd = open_regular(parent, name);
    if (fd >= 0 || errno != EACCES)
        return fd;
    CH_AUTO char *relative = ch_format("%s%s%s", folder, *folder ? "/" : "", name);
    /* Another thread may be opening the same file by another name. */
    pthread_mutex_lock(&file_lock);
    fd = open_unreadable(root, relative, parent, name);
    pthread_mutex_unlock(&file_lock);
    return fd;
}

/* Restores the mode only if the path still has exactly the widened mode. */
static void restore_mode(char *const *entry)
{
    const char *name = *entry[RELATIVE] ? ch_path_name(entry[RELATIVE]) : entry[ROOT];
    CH_AUTO_FD int parent = -1;
    if (*entry[RELATIVE]) {
        CH_AUTO char *above = ch_copy_n(entry[RELATIVE], (size_t)(name - entry[RELATIVE]));
        parent = access_open_folder(entry[ROOT], above, false);
    }
    mode_t mode = (mode_t)strtoul(entry[MODE], NULL, 8);
    struct stat status;
    if (strlen(entry[MODE]) != 6 || !is_resolved(entry[ROOT]) ||
        fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    mode_t widened = mode | (S_ISDIR(status.st_mode) ? S_IRWXU : S_IRUSR);
    if (status.st_mode == widened && widened != mode)
        (void)fchmodat(parent, name, mode & 07777, AT_SYMLINK_NOFOLLOW);
}

static int compare_paths(char *const *left, char *const *right)
{
    int order = strcmp(left[ROOT], right[ROOT]);
    return order ? order : strcmp(left[RELATIVE], right[RELATIVE]);
}

/* Sorts a folder's contents before the folder, because restoring its mode may make them
 * unreachable. For the same path the latest entry comes first, and only that one is used. */
static int by_deepest_and_latest(const void *left, const void *right)
{
    char *const *first = *(char *const *const *)left, *const *second = *(char *const *const *)right;
    int order = compare_paths(second, first);
    return order ? order : (second > first) - (second < first);
}

void access_restore_modes(void)
{
    CH_AUTO_STRVEC ch_strvec journal = {0};
    ch_error ignored;
    if (fields_read(store_folder, JOURNAL, &journal, &ignored) <= 0)
        return;
    size_t count = journal.count / ENTRY_SIZE;
    CH_AUTO char ***entries = ch_alloc((count + 1) * sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = journal.items + i * ENTRY_SIZE;
    qsort(entries, count, sizeof *entries, by_deepest_and_latest);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_paths(entries[i - 1], entries[i]) != 0)
            restore_mode(entries[i]);
    CH_AUTO char *path = ch_path_join(store_folder, JOURNAL);
    (void)unlink(path);
}

void access_start(const char *store)
{
    store_folder = store;
    access_restore_modes();
}
