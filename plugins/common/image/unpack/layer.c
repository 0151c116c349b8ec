/*
 * Extracts an untrusted image layer into a folder. Each entry's parent is resolved, and refused
 * unless it lies inside that folder. A symlink in the last component of a name is never followed:
 * whatever is there is removed first.
 */
#include "layer.h"

#include "common/image/layout.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>
#include <search.h>
#include <sys/xattr.h>

/* In a layer, ".wh.NAME" removes NAME from the earlier layers, and the opaque whiteout removes all
 * that they put in its folder. */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

struct node {
    mode_t mode;
    time_t time;
    char path[];
};

/* Backwards, so that a walk meets a folder's content before the folder. */
static int compare_nodes(const void *left, const void *right)
{
    return strcmp(((const struct node *)right)->path, ((const struct node *)left)->path);
}

static struct node *new_node(const char *path)
{
    struct node *node = ch_alloc(sizeof *node + strlen(path) + 1);
    memcpy(node->path, path, strlen(path) + 1);
    return node;
}

static struct node *add_node(void **set, const char *path)
{
    struct node *node = new_node(path);
    struct node **found = tsearch(node, set, compare_nodes);
    if (!found)
        abort();
    if (*found != node)
        free(node);
    return *found;
}

static bool is_in_layer(const struct tree *tree, const char *path)
{
    CH_AUTO struct node *node = new_node(path);
    return tfind(node, &tree->in_layer, compare_nodes);
}

static void mark_in_layer(struct tree *tree, const char *path)
{
    CH_AUTO char *above = ch_copy(path);
    while (strlen(above) > strlen(tree->root) && !is_in_layer(tree, above)) {
        add_node(&tree->in_layer, above);
        *strrchr(above, '/') = '\0';
    }
}

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Gives the name as a path in the tree, with no symlink resolved yet. */
static char *path_of(const struct tree *tree, const char *name, ch_error *err)
{
    CH_AUTO char *enclosed = ch_format("/%s/", name);
    if (*name == '/' && name[1])
        (void)ch_fail(err, "an absolute path is not allowed");
    else if (strstr(enclosed, "/../"))
        (void)ch_fail(err, "a path with \"..\" is not allowed");
    else if (strlen(tree->root) + strlen(enclosed) >= PATH_MAX)
        (void)ch_fail(err, "the path is too long");
    else {
        CH_AUTO char *joined = ch_format("%s%s", tree->root, enclosed);
        return ch_path_normalise(joined);
    }
    return NULL;
}

static char *resolve_parent(struct tree *tree, struct reader *reader, const char *path,
                            ch_error *err);

/* Resolves a folder of the tree, and makes it if a layer left it out. */
static char *resolve_folder(struct tree *tree, struct reader *reader, const char *path,
                            ch_error *err)
{
    CH_AUTO char *real = realpath(path, NULL);
    if (real && ch_path_below(real, tree->root))
        return CH_TAKE(real);
    CH_AUTO char *missing = real ? NULL : resolve_parent(tree, reader, path, err);
    if (!real && (!missing || reader_count_file(reader, err) < 0))
        return NULL;
    if (missing && mkdir(missing, 0755) == 0)
        return CH_TAKE(missing);
    if (real || errno == EEXIST)
        (void)ch_fail(err, "a symlink on its path leads out of the image");
    else
        (void)ch_fail_errno(err, "cannot make its folder");
    return NULL;
}

/* Resolves all of a path below the root but its last part. */
static char *resolve_parent(struct tree *tree, struct reader *reader, const char *path,
                            ch_error *err)
{
    CH_AUTO char *parent = ch_path_parent(path);
    CH_AUTO char *real = resolve_folder(tree, reader, parent, err);
    return real ? ch_path_join(real, ch_path_name(path)) : NULL;
}

static int remove_lower(struct tree *tree, const char *path, ch_error *err);

/* Removes what the earlier layers put in a folder. */
static int empty_of_lower(struct tree *tree, const char *folder, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(folder, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        if (remove_lower(tree, path, err) < 0)
            return -1;
    }
    return 0;
}

static int remove_lower(struct tree *tree, const char *path, ch_error *err)
{
    if (!is_in_layer(tree, path))
        return ch_remove_tree(path, err);
    return is_real_folder(path) ? empty_of_lower(tree, path, err) : 0;
}

static int apply_whiteout(struct tree *tree, const char *path, ch_error *err)
{
    CH_AUTO char *folder = ch_path_parent(path);
    mark_in_layer(tree, folder);
    if (ch_equal(ch_path_name(path), OPAQUE_WHITEOUT))
        return empty_of_lower(tree, folder, err);
    const char *name = ch_skip_prefix(ch_path_name(path), WHITEOUT);
    if (!*name || ch_equal(name, ".") || ch_equal(name, ".."))
        return ch_fail(err, "a whiteout of \"%s\" is not allowed", name);
    CH_AUTO char *removed = ch_path_join(folder, name);
    return remove_lower(tree, removed, err);
}

/* A file system without extended attributes only loses the owner that sudo would show. */
static void record_owner(const char *path, struct archive_entry *entry)
{
    long long uid = archive_entry_uid(entry);
    long long gid = archive_entry_gid(entry);
    CH_AUTO char *owner = ch_format("%lld:%lld", uid, gid);
    if (uid || gid)
        (void)lsetxattr(path, IMAGE_OWNER_ATTRIBUTE, owner, strlen(owner), 0);
    else if (archive_entry_filetype(entry) == AE_IFDIR)
        (void)lremovexattr(path, IMAGE_OWNER_ATTRIBUTE);
}

/* Adds to IMAGE_READ_ONLY_LIST the folders and the files in /etc that their owner cannot write to.
 * Other files do not matter, since they are replaced by a rename and not written in place. */
static void note_if_read_only(struct tree *tree, const char *path, struct archive_entry *entry)
{
    const char *inside = path + strlen(tree->root);
    bool matters = archive_entry_filetype(entry) == AE_IFDIR || ch_skip_prefix(inside, "/etc/");
    if (matters && *inside && !(archive_entry_perm(entry) & S_IWUSR) && !strchr(inside, '\n'))
        ch_strbuf_printf(&tree->read_only, "%s\n", inside);
}

static int make_folder(struct tree *tree, const char *path, struct archive_entry *entry,
                       ch_error *err)
{
    if (!is_real_folder(path) && mkdir(path, 0755) < 0)
        return ch_fail_errno(err, "cannot make it");
    struct node *folder = add_node(&tree->folders, path);
    folder->mode = archive_entry_perm(entry) | S_IRUSR | S_IXUSR;
    folder->time = archive_entry_mtime(entry);
    record_owner(path, entry);
    return 0;
}

static int make_file(struct reader *reader, const char *path, struct archive_entry *entry,
                     ch_error *err)
{
    CH_AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return ch_fail_errno(err, "cannot make it");
    if (reader_copy(reader, fd, err) < 0)
        return -1;
    record_owner(path, entry);
    if (fchmod(fd, archive_entry_perm(entry) | S_IRUSR) < 0)
        return ch_fail_errno(err, "cannot set its mode");
    return 0;
}

static int make_hard_link(struct tree *tree, struct reader *reader, const char *path,
                          const char *to, ch_error *err)
{
    CH_AUTO char *named = path_of(tree, to, err);
    if (ch_equal(named, tree->root))
        return ch_fail(err, "a hard link to the root is not allowed");
    CH_AUTO char *original = named ? resolve_parent(tree, reader, named, err) : NULL;
    if (!original)
        return ch_fail_within(err, "it is a hard link to %.200s", to);
    if (linkat(AT_FDCWD, original, AT_FDCWD, path, 0) < 0)
        return ch_fail_errno(err, "cannot link it to %.200s", to);
    return 0;
}

static int make_entry(struct tree *tree, struct reader *reader, const char *path,
                      struct archive_entry *entry, ch_error *err)
{
    const char *target = archive_entry_symlink(entry);
    switch (archive_entry_filetype(entry)) {
    case AE_IFDIR:
        return make_folder(tree, path, entry, err);
    case AE_IFREG:
        return make_file(reader, path, entry, err);
    case AE_IFLNK:
        return symlink(target ? target : "", path) < 0 ? ch_fail_errno(err, "cannot make it") : 0;
    case AE_IFIFO:
        if (mkfifo(path, archive_entry_perm(entry)) < 0)
            return ch_fail_errno(err, "cannot make it");
        return 0;
    default:
        /* Many base images carry the usual devices. A sandbox has a /dev of its own. */
        if (ch_skip_prefix(path + strlen(tree->root), "/dev/"))
            return 0;
        return ch_fail(err, "a device is not allowed outside /dev");
    }
}

static int set_time(const char *path, time_t time)
{
    const struct timespec times[] = {{.tv_sec = time}, {.tv_sec = time}};
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

static int apply_entry(struct tree *tree, struct reader *reader, struct archive_entry *entry,
                       ch_error *err)
{
    const char *hard_link = archive_entry_hardlink(entry);
    bool folder = !hard_link && archive_entry_filetype(entry) == AE_IFDIR;
    CH_AUTO char *named = path_of(tree, archive_entry_pathname(entry), err);
    if (ch_equal(named, tree->root))
        return folder ? 0 : ch_fail(err, "the root must be a folder");
    CH_AUTO char *path = named ? resolve_parent(tree, reader, named, err) : NULL;
    if (!path)
        return -1;
    if (ch_skip_prefix(ch_path_name(path), WHITEOUT))
        return apply_whiteout(tree, path, err);
    if (ch_exists(path) && !(folder && is_real_folder(path)) && ch_remove_tree(path, err) < 0)
        return -1;
    mark_in_layer(tree, path);
    if (hard_link)
        return make_hard_link(tree, reader, path, hard_link, err);
    if (make_entry(tree, reader, path, entry, err) < 0)
        return -1;
    note_if_read_only(tree, path, entry);
    (void)set_time(path, archive_entry_mtime(entry));
    return 0;
}

static int apply_entries(struct tree *tree, struct reader *reader, const char *expected,
                         ch_error *err)
{
    struct archive_entry *entry;
    int found;
    while ((found = reader_next(reader, &entry, err)) > 0)
        if (apply_entry(tree, reader, entry, err) < 0)
            return ch_fail_within(err, "%.200s", archive_entry_pathname(entry));
    char digest[SHA256_DIGEST_STRING_LENGTH];
    if (found < 0 || reader_finish(reader, digest, err) < 0)
        return -1;
    if (expected && !ch_equal(digest, expected))
        return ch_fail(err, "its content does not match the digest in the image's configuration");
    return 0;
}

int layer_apply(struct tree *tree, const char *path, const char *expected, ch_error *err)
{
    CH_AUTO struct reader *reader = ch_alloc(sizeof *reader);
    int result = reader_open(reader, path, &tree->usage, err);
    if (result == 0)
        result = apply_entries(tree, reader, expected, err);
    reader_close(reader);
    tdestroy(CH_TAKE(tree->in_layer), free);
    return result;
}

/* A later layer may have put a symlink in the folder's place, or above it. */
static void finish_folder(const void *item, VISIT visit, CH_UNUSED int depth)
{
    const struct node *folder = *(const struct node *const *)item;
    CH_AUTO char *real = visit == postorder || visit == leaf ? realpath(folder->path, NULL) : NULL;
    if (ch_equal(real, folder->path) && is_real_folder(real)) {
        (void)set_time(real, folder->time);
        (void)chmod(real, folder->mode);
    }
}

void tree_finish(struct tree *tree)
{
    twalk(tree->folders, finish_folder);
}

void tree_free(struct tree *tree)
{
    tdestroy(CH_TAKE(tree->folders), free);
    ch_strbuf_free(&tree->read_only);
}
