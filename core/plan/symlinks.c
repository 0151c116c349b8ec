/*
 * No runtime can mount a symlink, and the guest can write almost nowhere in an image. So each
 * symlink is made in the first of these ways that is possible:
 *
 * 1. In the sandbox's home or /tmp, the guest makes it.
 * 2. If the image is unlikely to need the folder that holds it, such as /home/me, a read-only
 *    folder of symlinks is mounted there.
 * 3. Otherwise, as for /app or /opt/app, the mounts that it leads to are made a second time, with
 *    everything that hides or protects a part of them.
 */
#include "symlinks.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/builtin.h"
#include "guest/symlinks.h"
#include "plan.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

#define FOLDERS "symlinks" /* in the place's folder */

static const char *const temporary_folders[] = {"/tmp", "/var/tmp", NULL};

static bool has_role(const ch_mount *mount, const char *role)
{
    return mount && ch_equal(mount->entry.role, role);
}

static bool has_mount_within(const ch_plan *plan, const char *folder)
{
    PLAN_EACH (ch_mount, mount, plan)
        if (ch_path_below(mount->target, folder))
            return true;
    return false;
}

/* Whether the guest can make this path in /tmp or /var/tmp. It cannot if a mount lies in the same
 * subfolder, because an engine makes the parent folders of a mount as root. */
static bool is_in_free_temporary_folder(const ch_plan *plan, const char *path)
{
    CH_EACH_STRING (folder, temporary_folders) {
        const char *rest = ch_path_below(path, folder);
        if (rest)
            return !has_mount_within(plan, keep("%s/%.*s", folder, (int)strcspn(rest, "/"), rest));
    }
    return false;
}

/* Where a folder of symlinks can be mounted to hold the path, or NULL. */
static const char *replaceable_folder_above(const char *path)
{
    const char *parent = keep_own(ch_path_parent(path));
    /* Root's home is in every image, and may hold its tools. */
    if (ch_path_below(parent, paths.home) && !ch_is_system_path(paths.home))
        return paths.home;
    if (ch_path_in_any(parent, CH_LIST("/opt", "/usr", "/var/lib", "/var/www")))
        return NULL;
    return ch_is_system_path(parent) || ch_path_below(CH_SANDBOX_HOME, parent) ? NULL : parent;
}

static bool is_folder_of_symlinks(const ch_plan *plan, const ch_mount *mount)
{
    return has_role(mount, CH_ROLE_LAUNCHER) &&
           ch_path_below(mount->source, keep("%s/" FOLDERS, plan->place.folder));
}

static int make_in(const char *source, const char *folder, const ch_symlink *link, ch_error *err)
{
    const char *path = keep_own(ch_path_join(source, ch_path_below(link->path, folder)));
    if (ch_make_folders(keep_own(ch_path_parent(path)), 0755, err) < 0)
        return -1;
    return symlink(link->target, path) < 0 ? ch_fail_errno(err, "cannot make %s", path) : 0;
}

static int mount_folder_for(ch_plan *plan, const char *folder, const ch_symlink *link,
                            ch_error *err)
{
    const char *source = keep("%s/" FOLDERS "/%zu", plan->place.folder, (size_t)plan->count);
    if (make_in(source, folder, link, err) < 0)
        return -1;
    return CH_ADD(builtin_host(), plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER,
                  .entry.origin = link->entry.origin, .source = source, .target = folder);
}

/* Whether the symlink can be replaced by mounting its target a second time. The target must be a
 * mount. Any mount below the symlink's path must show the host's file of that same path, since any
 * other would need a new mount point in the user's own folder. */
static bool can_mirror(const ch_plan *plan, const ch_symlink *link)
{
    const ch_mount *shown = ch_mount_holding(builtin_host(), plan, link->target);
    if (!shown || !ch_equal(shown->target, link->target))
        return false;
    PLAN_EACH (ch_mount, mount, plan)
        if (ch_path_below(mount->target, link->path) &&
            !ch_equal(mount->target, mount->stands_for ? mount->stands_for : mount->source))
            return false;
    return true;
}

static int mirror(ch_plan *plan, const ch_symlink *link, ch_error *err)
{
    struct list originals = {0};
    PLAN_EACH (ch_mount, mount, plan)
        if (ch_path_below(mount->target, link->target))
            list_add(&originals, mount);
    EACH (const ch_mount, original, &originals) {
        ch_mount copy = *original;
        copy.target =
            keep_own(ch_path_join(link->path, ch_path_below(original->target, link->target)));
        copy.entry.role = has_role(original, CH_ROLE_COVER) ? CH_ROLE_COVER : CH_ROLE_MIRROR;
        /* What changes in these files is reported once, for the original. */
        if (copy.protection == CH_PROTECTION_FULL)
            copy.protection = CH_PROTECTION_COPY;
        if (plan_add(builtin_host(), plan, &copy.entry, err) < 0)
            return -1;
    }
    return 0;
}

static void list_for_guest(ch_strbuf *list, const ch_symlink *link)
{
    ch_strbuf_add(list, link->path, strlen(link->path) + 1);
    ch_strbuf_add(list, link->target, strlen(link->target) + 1);
}

/* Gives 1 if the path will lead to the target, 0 if it is left as it is, or -1. */
static int arrange(ch_plan *plan, const ch_symlink *link, ch_strbuf *for_guest, ch_error *err)
{
    const ch_mount *holder = ch_mount_holding(builtin_host(), plan, link->path);
    bool ours = !holder || has_role(holder, CH_ROLE_HOME) || is_folder_of_symlinks(plan, holder);
    /* Whatever else was mounted at the path was asked for, and stays. */
    if (holder &&
        (ch_equal(holder->target, link->path) || (!ours && !has_role(holder, CH_ROLE_SYSTEM))))
        return 0;
    if (ours && !has_mount_within(plan, link->path)) {
        const char *folder = replaceable_folder_above(link->path);
        if (has_role(holder, CH_ROLE_HOME) || is_in_free_temporary_folder(plan, link->path)) {
            list_for_guest(for_guest, link);
            return 1;
        }
        if (holder)
            return make_in(holder->source, holder->target, link, err) < 0 ? -1 : 1;
        if (folder)
            return mount_folder_for(plan, folder, link, err) < 0 ? -1 : 1;
    }
    /* Where files are copied in, a second mount would be a second copy. */
    if (!builtin_host()->copies_files(builtin_host()) && can_mirror(plan, link))
        return mirror(plan, link, err) < 0 ? -1 : 1;
    ui_say(CH_LEVEL_INFO,
           "the path %s cannot be made in this sandbox; use %s there, or pass --same-path",
           link->path, link->target);
    return 0;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp((*(const ch_symlink *const *)left)->path,
                  (*(const ch_symlink *const *)right)->path);
}

static bool is_below_any(const struct list *links, const char *path)
{
    EACH (const ch_symlink, link, links)
        if (ch_path_below(path, link->path))
            return true;
    return false;
}

int symlinks_arrange(ch_plan *plan, ch_error *err)
{
    struct list wanted = {0};
    struct list made = {0};
    CH_AUTO_STRBUF ch_strbuf for_guest = {0};
    PLAN_EACH (ch_symlink, link, plan)
        list_add(&wanted, link);
    if (wanted.count)
        qsort(wanted.items, wanted.count, sizeof(void *), compare_paths);
    EACH (const ch_symlink, link, &wanted) {
        int result = is_below_any(&made, link->path) ? 0 : arrange(plan, link, &for_guest, err);
        if (result < 0)
            return ch_fail_within(err, "cannot make the symlink %s to %s", link->path,
                                  link->target);
        if (result)
            list_add(&made, link);
    }
    if (!for_guest.length)
        return 0;
    return ch_write_below(plan->place.share, GUEST_SYMLINKS_FILE, for_guest.data, for_guest.length,
                          0644, false, err);
}
