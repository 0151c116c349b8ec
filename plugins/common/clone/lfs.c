#include "common/clone/lfs.h"

#include "common/clone/project.h"
#include "common/git/command.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/statvfs.h>

#define OBJECTS "lfs/objects"

enum {
    ID_DIGITS = 64,
    MISMATCH = 1,
};

static bool is_id(const char *text)
{
    return strspn(text, "0123456789abcdef") == ID_DIGITS && !text[ID_DIGITS];
}

/* A sparse file can have any size at no cost to its maker, and its copy would fill the disk. */
static bool has_room(int folder, off_t size)
{
    struct statvfs disk;
    return fstatvfs(folder, &disk) < 0 || !disk.f_blocks ||
           (uint64_t)size <= (uint64_t)disk.f_bavail * disk.f_frsize / 2;
}

/* Copies an LFS object from one store to another, unless it is there already. A sandbox may have
 * written to either, so no symlink is followed, and the content must match the ID. Returns 0 or -1,
 * or MISMATCH if the source is missing or has other content. */
static int copy_object(const char *from, const char *from_prefix, const char *to,
                       const char *to_prefix, const char *id, ch_error *err)
{
    CH_AUTO char *source = ch_format("%s" OBJECTS "/%.2s/%.2s/%s", from_prefix, id, id + 2, id);
    CH_AUTO char *folder = ch_format("%s" OBJECTS "/%.2s/%.2s", to_prefix, id, id + 2);
    CH_AUTO char *whole = ch_format("%s/%s/%s", to, folder, id);
    if (ch_exists(whole))
        return 0;
    CH_AUTO_FD int in = ch_open_below(from, source, O_RDONLY, 0, err);
    struct stat status;
    if (in < 0 || fstat(in, &status) < 0 || !S_ISREG(status.st_mode))
        return MISMATCH;
    CH_AUTO char *random = ch_random_hex(12);
    CH_AUTO char *draft = ch_format("%s.%s", id, random);
    CH_AUTO_FD int place = ch_open_below(to, folder, O_RDONLY | O_DIRECTORY | O_CREAT, 0777, err);
    if (place < 0)
        return -1;
    if (!has_room(place, status.st_size))
        return ch_fail(err,
                       "the Git LFS file %s/%s would take over half of the free disk space; free "
                       "some space, or remove that file",
                       from, source);
    CH_AUTO_FD int out = openat(place, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    CH_AUTO char *digest = NULL;
    int result = out < 0 ? -1 : copy_content(in, out, &digest);
    if (result == 0)
        result = ch_equal(digest, id) ? renameat(place, draft, place, id) : MISMATCH;
    if (result < 0)
        (void)ch_fail_errno(err, "cannot write %s", whole);
    (void)unlinkat(place, draft, 0);
    return result;
}

static int run_git_to_file(const branch *item, const char *const *arguments, int in, ch_error *err)
{
    CH_AUTO_FD int out = scratch_file(item, "", err);
    const git_command command = {
        .arguments = arguments, .git_dir = item->repository, .in = CH_FD(in), .out = CH_FD(out)};
    if (out < 0 || git_run(&command, NULL, err) != 0 || lseek(out, 0, SEEK_SET) < 0)
        return -1;
    return ch_take_fd(&out);
}

/* Returns a descriptor for the content of each object in the commits that is small enough to be an
 * LFS pointer. */
static int read_small_objects(const branch *item, const char *commits, ch_error *err)
{
    CH_AUTO_FD int tips = scratch_file(item, commits, err);
    CH_AUTO_FD int ids =
        tips < 0
            ? -1
            : run_git_to_file(item,
                              CH_LIST("rev-list", "--objects", "--no-object-names", "--no-walk",
                                      "--filter=blob:limit=1024", "--missing=allow-any", "--stdin"),
                              tips, err);
    return ids < 0 ? -1
                   : run_git_to_file(item, CH_LIST("cat-file", "--batch", "--buffer"), ids, err);
}

int lfs_send(const branch *item, const char *tree, const char *commits, ch_error *err)
{
    CH_AUTO char *store = ch_path_join(item->repository, OBJECTS);
    CH_AUTO_STRVEC ch_strvec folders = {0};
    if (!ch_list_real_folders(store, &folders) || !folders.count)
        return 0;
    CH_AUTO_FD int objects = read_small_objects(item, commits, err);
    FILE *lines = objects < 0 ? NULL : fdopen(objects, "r");
    if (!lines)
        return ch_fail_within(err, "cannot list the Git LFS files");
    (void)ch_take_fd(&objects);
    int result = 0;
    for (char line[256]; result >= 0 && fgets(line, sizeof line, lines);) {
        const char *id = ch_skip_prefix(ch_trim(line), "oid sha256:");
        if (id && is_id(id))
            result = copy_object(item->repository, "", tree, ".git/", id, err);
    }
    (void)fclose(lines);
    return result < 0 ? -1 : 0;
}

/* Objects lie two folders down. Anything else in the store counts as a mismatch. */
static int receive_folder(const branch *item, const char *folder, int depth, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0}, subfolders = {0};
    if (!ch_list_real_folders(folder, &subfolders))
        return ch_exists(folder) ? MISMATCH : 0;
    if (ch_list_folder(folder, &names, err) < 0)
        return -1;
    int worst = depth < 2 && names.count != subfolders.count ? MISMATCH : 0;
    CH_EACH_STRING (next, ch_strvec_list(depth < 2 ? &subfolders : &names)) {
        int result = MISMATCH;
        if (depth < 2)
            result = receive_folder(item, next, depth + 1, err);
        else if (is_id(next))
            result = copy_object(item->tree, ".git/", item->repository, "", next, err);
        if (result < 0)
            return -1;
        worst |= result;
    }
    return worst;
}

int lfs_receive(const branch *item, ch_error *err)
{
    CH_AUTO_FD int store =
        ch_open_below(item->tree, ".git/" OBJECTS, O_RDONLY | O_DIRECTORY, 0, err);
    CH_AUTO char *path = ch_path_join(item->tree, ".git/" OBJECTS);
    if (store < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : MISMATCH;
    return receive_folder(item, path, 0, err);
}
