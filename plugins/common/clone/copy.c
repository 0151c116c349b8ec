#include "common/clone/draft.h"
#include "common/clone/project.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>

enum {
    DEPTH_LIMIT = 8
};

bool draft_hides(const draft *clone, const char *folder, const char *relative)
{
    CH_AUTO char *path = ch_path_join(folder, relative);
    return ch_path_in_any(path, clone->options->hidden);
}

static int copy_symlink(int from, int to, const char *name)
{
    char target[PATH_MAX] = "";
    return readlinkat(from, name, target, sizeof target - 1) < 0 ? -1 : symlinkat(target, to, name);
}

static int copy_file(int from, int to, const char *name, mode_t mode)
{
    CH_AUTO_FD int in = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    CH_AUTO_FD int out =
        in < 0 ? -1 : openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    return out < 0 ? -1 : copy_content(in, out, NULL);
}

static int copy_below(const draft *clone, const char *from, const char *to, const char *relative,
                      int depth, ch_error *err)
{
    const char *name = ch_path_name(relative);
    CH_AUTO char *parent = ch_copy_n(relative, (size_t)(name - relative));
    CH_AUTO char *path = ch_path_join(from, relative);
    CH_AUTO_FD int source = ch_open_below(from, parent, O_RDONLY | O_DIRECTORY, 0, err);
    struct stat status;
    if (source < 0 || fstatat(source, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        draft_hides(clone, from, relative))
        return 0;
    if (S_ISDIR(status.st_mode)) {
        CH_AUTO_STRVEC ch_strvec names = {0};
        if (depth < DEPTH_LIMIT && ch_list_folder(path, &names, err) < 0)
            return -1;
        CH_EACH_STRING (child, ch_strvec_list(&names)) {
            CH_AUTO char *below = ch_path_join(relative, child);
            if (!ch_has_suffix(child, ".sample") &&
                copy_below(clone, from, to, below, depth + 1, err) < 0)
                return -1;
        }
        return 0;
    }
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return 0;
    CH_AUTO_FD int target = ch_open_below(to, parent, O_RDONLY | O_DIRECTORY | O_CREAT, 0777, err);
    if (target < 0)
        return -1;
    int result = S_ISLNK(status.st_mode) ? copy_symlink(source, target, name)
                                         : copy_file(source, target, name, status.st_mode);
    return result < 0 && errno != EEXIST ? ch_fail_errno(err, "cannot copy %s", path) : 0;
}

int draft_copy(const draft *clone, const char *from, const char *to, const char *relative,
               ch_error *err)
{
    return copy_below(clone, from, to, relative, 0, err);
}
