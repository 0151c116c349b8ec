/* A mount cannot stop the sandbox from replacing a symlink, or from creating a file that is
 * missing. So such paths are watched, and a change is undone at once, when the run ends, and after
 * a killed run. Whatever appeared there is renamed and not deleted, since the user may have made
 * it. */
#include "mount/git/git.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>

/* The list of watched paths is a ch_strvec with these three strings for each. */
enum {
    ROOT,
    RELATIVE,
    LINK, /* the symlink's target, or "" if the path must not exist */
    FIELDS,
};

enum {
    REPAIR_LIMIT = 5, /* the host is exposed until each repair, so only a few are tolerated */
    RECORD_LIMIT = 16 << 20,
};

static const char record_name[] = "git-sentinels";

void watched_paths_add(const ch_host *host, const char *root, const char *relative,
                       const char *link)
{
    ch_strvec *all = &((git_state *)host->state)->watched_paths;
    for (size_t i = 0; i < all->count; i += FIELDS)
        if (ch_equal(all->items[i + ROOT], root) && ch_equal(all->items[i + RELATIVE], relative))
            return;
    ch_strvec_push(all, root, relative, link ? link : "");
}

/* Whether a folder between `root` and `path` is a symlink. A dangling one counts too, since a path
 * through /proc/self may resolve for git though it does not for us. */
static bool has_symlink_above(const char *root, const char *path)
{
    CH_AUTO char *folder = ch_copy(path);
    for (char *slash, byte; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        if (readlink(folder, &byte, 1) >= 0)
            return !ch_equal(folder, root);
    }
    return false;
}

static bool is_intact(const char *root, const char *path, const char *link)
{
    char now[PATH_MAX] = "";
    /* An unreadable parent folder normally counts as a change. It does not for remotes/ and
     * branches/, which are watched in every git dir: git cannot use an unreadable git dir, and the
     * report at exit names it. */
    bool may_be_unreadable = ch_list_has(GIT_REMOTE_FOLDERS, ch_path_name(path));
    if (!*link)
        return !ch_exists(path) && (errno != EACCES || may_be_unreadable) &&
               !has_symlink_above(root, path);
    CH_AUTO char *folder = ch_path_parent(path);
    CH_AUTO char *real = ch_path_resolve(folder);
    return ch_equal(real, folder) && readlink(path, now, sizeof now - 1) > 0 && ch_equal(now, link);
}

/* Renames the first component of the path that is not a folder, or else the last component. */
static int set_aside(const ch_host *host, const char *root, const char *relative, ch_error *err)
{
    for (const char *at = relative; *at;) {
        CH_AUTO char *above = ch_copy_n(relative, (size_t)(at - relative));
        CH_AUTO char *name = ch_copy_n(at, strcspn(at, "/"));
        at += strlen(name);
        at += strspn(at, "/");
        CH_AUTO_FD int folder = ch_open_below(root, above, O_RDONLY | O_DIRECTORY, 0, err);
        struct stat status;
        if (folder < 0)
            return -1;
        if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return errno == ENOENT ? 0 : ch_fail_errno(err, "cannot look at it");
        if (*at && S_ISDIR(status.st_mode))
            continue;
        CH_AUTO char *random = ch_random_hex(4);
        CH_AUTO char *aside = ch_format("%s.set-aside-%s", name, random);
        /* The sandbox may have made the folder read-only, to keep the file there. */
        if (fstat(folder, &status) == 0 && !(status.st_mode & S_IWUSR))
            (void)fchmod(folder, (status.st_mode & 07777) | S_IWUSR);
        if (renameat(folder, name, folder, aside) < 0)
            return ch_fail_errno(err, "cannot rename %s", name);
        host->say(host, CH_LEVEL_WARNING,
                  "%s/%s%s was made during the run, and your git could run programs from it; "
                  "it is now %s",
                  root, above, name, aside);
        break;
    }
    return 0;
}

static int restore_symlink(const ch_host *host, char *const *watched, ch_error *err)
{
    const char *relative = watched[RELATIVE];
    const char *name = ch_path_name(relative);
    CH_AUTO char *above = ch_copy_n(relative, (size_t)(name - relative));
    CH_AUTO_FD int folder =
        ch_open_below(watched[ROOT], above, O_RDONLY | O_DIRECTORY | O_CREAT, 0777, err);
    if (folder < 0)
        return -1;
    if (symlinkat(watched[LINK], folder, name) < 0)
        return errno == EEXIST ? 0 : ch_fail_errno(err, "cannot make the symlink again");
    host->say(host, CH_LEVEL_WARNING, "put back the symlink %s/%s", watched[ROOT], relative);
    return 0;
}

/* Returns the number of paths that were repaired, or -1. It goes on with the rest after a
 * failure. */
static int repair_all(const ch_host *host, const ch_strvec *all, ch_error *err)
{
    int repairs = 0;
    bool failed = false;
    for (size_t i = 0; i + FIELDS <= all->count; i += FIELDS) {
        char *const *watched = all->items + i;
        CH_AUTO char *path = ch_path_join(watched[ROOT], watched[RELATIVE]);
        if (!ch_exists(watched[ROOT]) || is_intact(watched[ROOT], path, watched[LINK]))
            continue;
        repairs++;
        if (set_aside(host, watched[ROOT], watched[RELATIVE], err) < 0 ||
            (*watched[LINK] && restore_symlink(host, watched, err) < 0)) {
            ch_error_prefix(err, "%s was changed; check it before you run git there", path);
            failed = true;
        }
    }
    return failed ? -1 : repairs;
}

static int watch_all(git_state *state, ch_error *err)
{
    for (size_t i = 0; i < state->watched_paths.count; i += FIELDS)
        if (tree_watch_add(&state->watch, state->watched_paths.items[i + ROOT],
                           state->watched_paths.items[i + RELATIVE], WATCH_PATHS, err) < 0)
            return -1;
    return 0;
}

int watched_paths_check(const ch_host *host, ch_error *err)
{
    git_state *state = host->state;
    int repairs = watch_all(state, err) < 0 ? -1 : repair_all(host, &state->watched_paths, err);
    if (repairs > 0 && ++state->repairs > REPAIR_LIMIT)
        return ch_fail(err, "the sandbox was stopped, since places that your git runs programs "
                            "from kept being replaced; use --branch for such work");
    return repairs < 0 ? -1 : 0;
}

int watched_paths_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    if (!state->watched_paths.count)
        return 0;
    CH_AUTO_STRBUF ch_strbuf record = {0};
    CH_EACH_STRING (field, ch_strvec_list(&state->watched_paths))
        ch_strbuf_add(&record, field, strlen(field) + 1);
    if (ch_write_below(host->place(plan)->folder, record_name, record.data, record.length, 0600,
                       false, err) < 0)
        return -1;
    return watch_all(state, err);
}

int watched_paths_stop(const ch_host *host, ch_error *err)
{
    git_state *state = host->state;
    return repair_all(host, &state->watched_paths, err) < 0 ? -1 : 0;
}

int watched_paths_recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf record = {0};
    CH_AUTO_STRVEC ch_strvec all = {0};
    if (ch_read_below(dead->folder, record_name, RECORD_LIMIT, &record, err) < 0)
        return -1;
    for (size_t at = 0; at < record.length; at += strlen(record.data + at) + 1)
        ch_strvec_push(&all, record.data + at);
    return repair_all(host, &all, err) < 0 ? -1 : 0;
}
