#include "freeze.h"

#include "base/paths.h"
#include "command_line/builtin.h"
#include "plan.h"
#include "symlinks.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static bool has_role(const ch_mount *mount, const char *role)
{
    return ch_equal(mount->entry.role, role);
}

/* Whether a sandbox could have put a symlink into this path, because it lies in the project or
 * below the source of a writable mount. */
static bool is_in_writable_folder(const ch_plan *plan, const char *path)
{
    PLAN_EACH (ch_mount, other, plan) {
        const char *rest = ch_path_below(path, other->source);
        if (other->access == CH_ACCESS_READ_WRITE && rest && *rest)
            return true;
    }
    return paths_in_project(path);
}

static int resolve_source(const ch_plan *plan, ch_mount *mount, ch_error *err)
{
    const char *real = keep_own(realpath(mount->source, NULL));
    if (!real)
        return ch_fail_errno(err, "cannot mount %s, for %s", mount->source, mount->entry.origin);
    if (!ch_equal(real, mount->source) && is_in_writable_folder(plan, mount->source))
        return ch_fail(err,
                       "cannot mount %s, for %s: a link that a sandbox could have made leads "
                       "it to %s",
                       mount->source, mount->entry.origin, real);
    mount->source = real;
    return 0;
}

/* Makes one of copilot_here's own paths read-only or hidden in each mount that contains it. */
static int protect_path(ch_plan *plan, const char *path, ch_access access, ch_error *err)
{
    PLAN_EACH (ch_mount, mount, plan) {
        const char *rest = ch_path_below(path, mount->source);
        if (!rest || !*rest || mount->access == access || mount->access == CH_ACCESS_HIDDEN)
            continue;
        const char *target = keep_own(ch_path_join(mount->target, rest));
        if (ch_mount_holding(builtin_host(), plan, target) != mount)
            continue;
        /* One that is missing is made, or else the sandbox could make it. */
        if ((!ch_exists(path) && ch_make_folders(path, 0700, err) < 0) ||
            CH_ADD(builtin_host(), plan, err, ch_mount, .entry.role = CH_ROLE_COVER, .source = path,
                   .target = target, .access = access) < 0)
            return -1;
    }
    return 0;
}

/* Settings and plugins are often symlinks into a repository of dotfiles, which may be the
 * project. */
static void add_symlink_targets(ch_strvec *own, const char *folder, int depth)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored; /* what cannot be listed is a plain file, or is reported where it is read */
    (void)ch_list_folder(folder, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        CH_AUTO char *real = name[0] == '.' ? NULL : realpath(path, NULL);
        if (real && !ch_equal(real, path))
            ch_strvec_push(own, real);
        if (real && depth > 1)
            add_symlink_targets(own, real, depth - 1);
    }
}

static int protect_own_files(ch_plan *plan, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec own = {0};
    ch_strvec_push(&own, paths.cache, paths.libexec, paths.data, paths.program, paths.system);
    ch_strvec_extend(&own, paths.plugins);
    CH_EACH_STRING (folder, paths.plugins + 1)
        add_symlink_targets(&own, folder, 1);
    CH_EACH_STRING (home, paths_config_homes()) {
        const char *settings = keep_own(ch_path_resolve(keep("%s/" PACKAGE, home)));
        ch_strvec_push(&own, settings);
        add_symlink_targets(&own, settings, 2);
    }
    /* The runs' folder holds sockets that take the user's orders, and a link may have moved it. */
    CH_EACH_STRING (path, CH_LIST(paths.state, paths.runs))
        if (protect_path(plan, path, CH_ACCESS_HIDDEN, err) < 0)
            return -1;
    CH_EACH_STRING (path, ch_strvec_list(&own))
        if (protect_path(plan, path, CH_ACCESS_READ_ONLY, err) < 0)
            return -1;
    return 0;
}

/* Each hidden path gets an empty source of its own. A folder may have to hold the points of deeper
 * mounts, and a guard that finds a mask must know that it is the one for this path. */
static int use_empty_source(const ch_plan *plan, ch_mount *mount, unsigned number, ch_error *err)
{
    bool folder = ch_is_folder(mount->source);
    const char *name = keep("empty/%u", number);
    CH_AUTO_FD int fd =
        ch_open_below(plan->place.folder, name, O_RDONLY | O_CREAT | (folder ? O_DIRECTORY : 0),
                      folder ? 0755 : 0644, err);
    mount->stands_for = mount->source;
    mount->source = keep("%s/%s", plan->place.folder, name);
    return fd < 0 ? -1 : 0;
}

static void remove_symlink(const char *root, const char *relative)
{
    ch_error ignored;
    struct stat status;
    const char *slash = strrchr(relative, '/');
    const char *parent = slash ? keep_own(ch_copy_n(relative, (size_t)(slash - relative))) : ".";
    const char *name = ch_path_name(relative);
    CH_AUTO_FD int folder = ch_open_below(root, parent, O_RDONLY | O_DIRECTORY, 0, &ignored);
    if (folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISLNK(status.st_mode))
        (void)unlinkat(folder, name, 0);
}

/* Gives 1 if the mount point is there, and 0 if it can be made. */
static int check_mount_point(const ch_mount *holder, const ch_mount *mount, ch_error *err)
{
    const char *rest = ch_path_below(mount->target, holder->target);
    const char *point = keep_own(ch_path_join(holder->source, rest));
    bool folder = ch_is_folder(mount->source);
    CH_AUTO char *real = realpath(point, NULL);
    /* No sandbox can have made the symlinks in the host's system folders. */
    bool linked = !ch_equal(real, point) && !has_role(holder, CH_ROLE_SYSTEM);
    if (real && !linked && ch_is_folder(point) == folder)
        return 1;
    if (real)
        (void)ch_fail(err, "%s is in the way, being %s", point,
                      linked   ? "a link or behind one"
                      : folder ? "no folder"
                               : "a folder");
    else if (holder->access == CH_ACCESS_READ_ONLY && !has_role(holder, CH_ROLE_LAUNCHER))
        (void)ch_fail(err, "that lies in the read-only %s, which has no %s", holder->target, rest);
    else
        return 0;
    return ch_fail_adding(err, "; choose another place in the sandbox");
}

/* We make the mount point ourselves. An engine would leave it owned by root, and would follow
 * symlinks on the way to it. */
static int make_mount_point(const ch_mount *holder, const ch_mount *mount, ch_error *err)
{
    const char *rest = ch_path_below(mount->target, holder->target);
    bool folder = ch_is_folder(mount->source);
    /* A named sandbox keeps its home, where its last start may have had a ch_symlink. */
    if (has_role(holder, CH_ROLE_HOME))
        remove_symlink(holder->source, rest);
    int found = check_mount_point(holder, mount, err);
    if (found)
        return found < 0 ? -1 : 0;
    CH_AUTO_FD int fd =
        ch_open_below(holder->source, rest, O_RDONLY | O_CREAT | (folder ? O_DIRECTORY : 0),
                      folder ? 0777 : 0666, err);
    return fd < 0 ? -1 : 0;
}

/* Lists a bind mount onto itself for each folder between the holder and the mount. Renaming such a
 * folder would move the mount away and leave its old path unprotected, but a mount point cannot be
 * renamed. */
static void list_fixed_folders(const ch_mount *holder, const ch_mount *mount, struct list *fixed)
{
    const char *rest = ch_path_below(mount->target, holder->target);
    for (const char *slash = strchr(rest, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *folder = keep_own(ch_copy_n(rest, (size_t)(slash - rest)));
        ch_mount *bind = keep_alloc(sizeof *bind);
        *bind = (ch_mount){CH_ENTRY(ch_mount),
                           .entry.role = CH_ROLE_PIN,
                           .entry.origin = mount->entry.origin,
                           .source = keep_own(ch_path_join(holder->source, folder)),
                           .target = keep_own(ch_path_join(holder->target, folder)),
                           .access = CH_ACCESS_READ_WRITE};
        list_add(fixed, bind);
    }
}

/* Gives the mount that contains this one, or NULL. Call it for each mount in sorted order, with the
 * same `above`, which is the stack of the enclosing mounts. */
static const ch_mount *find_holder(struct list *above, const ch_mount *mount)
{
    const ch_mount *holder;
    while ((holder = list_at(above, above->count - 1)) &&
           !ch_path_below(mount->target, holder->target))
        above->count--;
    list_add(above, mount);
    return holder;
}

static int nest_mounts(ch_plan *plan, ch_error *err)
{
    struct list above = {0};
    struct list fixed = {0};
    unsigned hidden = 0;
    plan_sort_mounts(plan);
    PLAN_EACH (ch_mount, mount, plan) {
        const ch_mount *holder = find_holder(&above, mount);
        if (mount->access == CH_ACCESS_HIDDEN &&
            use_empty_source(plan, (ch_mount *)mount, hidden++, err) < 0)
            return -1;
        if (!holder)
            continue;
        if (make_mount_point(holder, mount, err) < 0)
            return ch_fail_within(err, "cannot mount at %s, for %s", mount->target,
                                  mount->entry.origin);
        if (holder->access == CH_ACCESS_READ_WRITE && !has_role(holder, CH_ROLE_HOME))
            list_fixed_folders(holder, mount, &fixed);
    }
    EACH (const ch_entry, bind, &fixed)
        if (plan_add(builtin_host(), plan, bind, err) < 0)
            return -1;
    plan_sort_mounts(plan);
    return 0;
}

static int pass_unclaimed_secrets(ch_plan *plan, ch_error *err)
{
    PLAN_EACH (ch_secret, secret, plan)
        if (!(secret->entry.flags & CH_ENTRY_CLAIMED) &&
            CH_ADD(builtin_host(), plan, err, ch_variable, .entry.layer = secret->entry.layer,
                   .entry.origin = secret->entry.origin, .name = secret->name,
                   .value = secret->value, .sensitive = true) < 0)
            return -1;
    return 0;
}

int freeze_plan(ch_plan *plan, ch_error *err)
{
    PLAN_EACH (ch_mount, mount, plan)
        if (resolve_source(plan, (ch_mount *)mount, err) < 0)
            return -1;
    if (symlinks_arrange(plan, err) < 0 || protect_own_files(plan, err) < 0 ||
        nest_mounts(plan, err) < 0 || pass_unclaimed_secrets(plan, err) < 0)
        return -1;
    plan->frozen = true;
    return 0;
}

/* Only the user's own mounts are sure to exist before `prepare`. */
int freeze_preview(ch_plan *plan, ch_error *err)
{
    struct list above = {0};
    if (CH_ADD(builtin_host(), plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER,
               .source = keep("%s/guest-" HOST_ARCH, paths.libexec),
               .target = CH_SANDBOX_GUEST) < 0)
        return -1;
    plan_sort_mounts(plan);
    PLAN_EACH (ch_mount, mount, plan) {
        const ch_mount *holder = find_holder(&above, mount);
        if (holder && has_role(mount, CH_ROLE_EXTRA) && !has_role(holder, CH_ROLE_HOME) &&
            holder->access != CH_ACCESS_HIDDEN && !(holder->entry.flags & CH_ENTRY_PENDING) &&
            ch_is_folder(holder->source) && check_mount_point(holder, mount, err) < 0)
            return ch_fail_within(err, "cannot mount at %s, for %s", mount->target,
                                  mount->entry.origin);
    }
    return 0;
}
