/*
 * Writes downloaded changes to the mounts' sources. The sandbox gets no more than a bind would
 * give it: nothing outside a source, nothing under a narrower mount, and no setuid bit.
 */
#include "trees.h"

#include "records.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>
#include <sys/file.h>

#define CONFLICT_SUFFIX ".from-sandbox"

enum {
    CONFLICT_NAME_LIMIT = 200,
    CONFLICT_TRIES = 1000,
    /* Files that get their own fsync(); for more, one syncfs() is quicker. */
    SYNCED_ONE_BY_ONE = 64,
};

struct applying {
    struct volume *volume;
    FILE *record;
    struct tree *tree;
    /* The identities (device and inode) of the mount points, which must not be written to.
     * Comparing names would not do on a file system that ignores letter case. */
    struct stat *forbidden;
    size_t forbidden_count;
    size_t written;
};

static bool is_forbidden(void *data, const struct stat *status)
{
    const struct applying *applying = data;
    for (size_t i = 0; i < applying->forbidden_count; i++)
        if (applying->forbidden[i].st_dev == status->st_dev &&
            applying->forbidden[i].st_ino == status->st_ino)
            return true;
    return false;
}

static void end_tree(struct applying *applying)
{
    struct tree *tree = applying->tree;
    if (!tree)
        return;
#ifdef __linux__
    if (applying->written > SYNCED_ONE_BY_ONE && syncfs(tree->folder.root) < 0)
        fail_errno("cannot write to %s", tree->root);
#endif
    folder_close(&tree->folder);
    tree->folder.data = NULL;
    tree_sort(tree);
    tree_save_base(applying->volume, tree);
    free(applying->forbidden);
    *applying = (struct applying){.volume = applying->volume, .record = applying->record};
}

static void begin_tree(struct applying *applying, const char *name)
{
    struct tree *tree = NULL;
    EACH_TREE (candidate, applying->volume)
        if (candidate->comes_back && ch_equal(candidate->name, name))
            tree = candidate;
    if (tree && !tree->mark)
        tree_load_base(applying->volume, tree);
    if (!tree || !tree->mark)
        fail("%s has changes for a mount that it does not list", applying->volume->records);
    applying->tree = tree;
    tree_open(tree);
    (void)flock(tree->folder.root, LOCK_EX); /* runs that share an agent's state take turns */
    tree->folder.is_forbidden = is_forbidden;
    tree->folder.data = applying;
    applying->forbidden = ch_resize(NULL, tree->mount_points.count + 1, sizeof(struct stat));
    CH_EACH_STRING (point, ch_strvec_list(&tree->mount_points))
        if (fstatat(tree->folder.root, point, &applying->forbidden[applying->forbidden_count],
                    AT_SYMLINK_NOFOLLOW) == 0)
            applying->forbidden_count++;
}

/* Opens the folder that holds `path`, or returns -1. EPERM means that the path belongs to another
 * mount. */
static int parent_of(struct applying *applying, const char *path)
{
    int parent = folder_parent(&applying->tree->folder, path, true);
    struct stat status;
    if (parent >= 0 && fstatat(parent, ch_path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        is_forbidden(applying, &status)) {
        errno = EPERM;
        return -1;
    }
    return parent;
}

static bool may_replace(const struct tree *tree, int parent, struct row *row)
{
    row->facts[HERE] = facts_at(parent, ch_path_name(row->path));
    return tree->last_wins || !row->facts[HERE].mode || !row_changed_here(row);
}

static bool have_same_bytes(int parent, const char *left, const char *right)
{
    static char bytes[2][FRAME_LIMIT];
    CH_AUTO_FD int one = openat(parent, left, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    CH_AUTO_FD int other = openat(parent, right, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t length;
    if (one < 0 && other < 0) {
        length = readlinkat(parent, left, bytes[0], PATH_MAX);
        return length > 0 && readlinkat(parent, right, bytes[1], PATH_MAX) == length &&
               memcmp(bytes[0], bytes[1], (size_t)length) == 0;
    }
    do {
        length = read(one, bytes[0], FRAME_LIMIT);
        if (length < 0 || read(other, bytes[1], FRAME_LIMIT) != length ||
            memcmp(bytes[0], bytes[1], (size_t)length) != 0)
            return false;
    } while (length > 0);
    return true;
}

/* Resolves a conflict by renaming the sandbox's version from PARTIAL_FILE to NAME.from-sandbox, or
 * to NAME.from-sandbox2 and so on if that name holds other content. */
static void keep_beside(int parent, const char *path)
{
    for (int number = 1; number < CONFLICT_TRIES; number++) {
        /* "%.0d" prints nothing for 0, so the first name has no number. */
        CH_AUTO char *name = ch_format("%.*s" CONFLICT_SUFFIX "%.0d", CONFLICT_NAME_LIMIT,
                                       ch_path_name(path), number > 1 ? number : 0);
        struct stat status;
        if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !have_same_bytes(parent, name, PARTIAL_FILE))
            continue;
        if (renameat(parent, PARTIAL_FILE, parent, name) < 0)
            break;
        CH_AUTO char *note =
            ch_format("%s changed on both sides; the sandbox's file is kept as %s", path, name);
        CH_AUTO char *shown = ch_printable(note, false);
        puts(shown);
        return;
    }
    fail_errno("cannot write %s", path);
}

static void receive(struct applying *applying, int parent, const struct file_facts *facts)
{
    file_receive(applying->record, parent, PARTIAL_FILE, facts, false);
    if (!S_ISREG(facts->mode) || ++applying->written > SYNCED_ONE_BY_ONE)
        return;
    CH_AUTO_FD int fd = openat(parent, PARTIAL_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fsync(fd) < 0)
        fail_errno("cannot write to %s", applying->tree->root);
}

static void put_file(struct applying *applying, struct row *row, const struct file_facts *facts)
{
    const struct tree *tree = applying->tree;
    const char *name = ch_path_name(row->path);
    int parent = parent_of(applying, row->path);
    if (parent < 0 && errno == EPERM) {
        file_skip(applying->record);
        return;
    }
    int folder = parent < 0 ? tree->folder.root : parent;
    receive(applying, folder, facts);
    if (parent >= 0 &&
        (may_replace(tree, parent, row) || have_same_bytes(parent, name, PARTIAL_FILE)) &&
        renameat(parent, PARTIAL_FILE, parent, name) == 0)
        row->facts[BASE_HERE] = facts_at(parent, name);
    else
        keep_beside(folder, row->path);
}

static void put(struct applying *applying, struct row *row, const struct file_facts *facts)
{
    const char *name = ch_path_name(row->path);
    row->facts[BASE_THERE] = *facts;
    if (!S_ISDIR(facts->mode)) {
        put_file(applying, row, facts);
        return;
    }
    int parent = parent_of(applying, row->path);
    if (parent >= 0 && folder_make(parent, name, facts) == 0)
        row->facts[BASE_HERE] = facts_at(parent, name);
    else if (errno != EPERM && errno != ENOTDIR && errno != ELOOP)
        fail_errno("cannot make the folder %s", row->path);
}

/* Applies a removal. A file that has changed on the host meanwhile stays, and from now on counts as
 * a new file of the host's. */
static void remove_file(struct applying *applying, struct row *row)
{
    struct folder *folder = &applying->tree->folder;
    bool exists = folder_parent(folder, row->path, false) >= 0;
    folder_forget_parent(folder);
    int parent = exists ? parent_of(applying, row->path) : -1;
    if (parent >= 0 && may_replace(applying->tree, parent, row) &&
        file_remove(parent, ch_path_name(row->path)) < 0 && errno != ENOTEMPTY && errno != EEXIST)
        fail_errno("cannot remove %s", row->path);
    row->facts[BASE_HERE] = row->facts[BASE_THERE] = (struct file_facts){0};
}

void apply_changes(struct volume *volume)
{
    CH_AUTO char *path = ch_path_join(volume->records, RECORDS_INCOMING);
    struct applying applying = {.volume = volume, .record = fopen(path, "re")};
    struct frame *frame = &volume->frame;
    if (!applying.record && errno != ENOENT)
        fail_errno("cannot read %s", path);
    if (!applying.record)
        return;
    for (uint32_t type; (type = frame_read(applying.record, frame));) {
        if (type == FRAME_TREE || !applying.tree) {
            CH_AUTO char *name = ch_copy(frame->bytes);
            end_tree(&applying);
            begin_tree(&applying, name);
            continue;
        }
        struct file_facts facts = frame_facts(frame);
        struct row *row = tree_row(applying.tree, frame_path(frame));
        if (type == FRAME_REMOVE)
            remove_file(&applying, row);
        else
            put(&applying, row, &facts);
    }
    end_tree(&applying);
    (void)fclose(applying.record);
    if (unlink(path) < 0)
        fail_errno("cannot remove %s", path);
}
