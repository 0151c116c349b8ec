/*
 * Adds read-only or empty mounts (covers) to a running sandbox, by writing a list of them and
 * running the program `remount` on it.
 */
#include "live.h"

#include "mount_list.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

enum {
    REMOUNT_SECONDS = 30
};

/* Returns the path's "DEVICE:INODE", or NULL. It refuses a path with a symlink in it, since the
 * sandbox could write here while the mount was missing. */
static char *identity_of(const char *path, ch_error *err)
{
    CH_AUTO char *real = realpath(path, NULL);
    struct stat facts;
    if (!real || lstat(path, &facts) < 0)
        (void)ch_fail_errno(err, "cannot find %s", path);
    else if (strcmp(real, path) != 0)
        (void)ch_fail(err, "%s is now a symbolic link, or lies behind one", path);
    else
        return ch_format("%ju:%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    return NULL;
}

const ch_mount *live_outermost(const ch_host *host, const ch_plan *plan, const ch_mount *mount)
{
    CH_EACH (ch_mount, other, host, plan)
        if (!ch_equal(other->entry.role, CH_ROLE_SYSTEM) &&
            ch_path_below(mount->target, other->target))
            return other;
    return mount;
}

static void add_mount(ch_strbuf *list, const ch_mount *mount, const char *base, const char *source,
                      const char *source_id, const char *target_id)
{
    const char *const fields[MOUNT_FIELDS] = {
        [MOUNT_ACCESS] = mount->access == CH_ACCESS_READ_WRITE ? "rw" : "ro",
        [MOUNT_SOURCE] = source,
        [MOUNT_SOURCE_ID] = source_id,
        [MOUNT_BASE] = base,
        [MOUNT_REST] = ch_path_below(mount->target, base),
        [MOUNT_TARGET_ID] = target_id};
    for (size_t i = 0; i < MOUNT_FIELDS; i++)
        ch_strbuf_add(list, fields[i], strlen(fields[i]) + 1);
}

void live_list_mount(ch_strbuf *list, const ch_mount *mount, const ch_mount *outermost)
{
    add_mount(list, mount, outermost->target, mount->source, "", "");
}

int live_list_cover(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                    const char *source, ch_strbuf *list, ch_error *err)
{
    CH_AUTO char *parent = ch_path_parent(mount->target);
    const ch_mount *holder = ch_mount_holding(host, plan, parent);
    if (!holder || mount->access == CH_ACCESS_READ_WRITE)
        return ch_fail(err, "%s is not a read-only or hidden path inside another mount",
                       mount->target);
    CH_AUTO char *covered =
        ch_path_join(holder->source, ch_path_below(mount->target, holder->target));
    CH_AUTO char *source_id = identity_of(mount->source, err);
    CH_AUTO char *target_id = source_id ? identity_of(covered, err) : NULL;
    if (!target_id)
        return -1;
    /* With sudo, the sandbox can put a symlink in the place of any folder above a mount. */
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    const char *base = image && image->sudo ? "/" : live_outermost(host, plan, mount)->target;
    add_mount(list, mount, base, source, source_id, target_id);
    return 0;
}

char *live_write_list(const ch_place *place, const char *name, const ch_strbuf *list, ch_error *err)
{
    if (ch_write_below(place->folder, name, list->data, list->length, 0600, false, err) < 0)
        return NULL;
    return ch_path_join(place->folder, name);
}

int live_cover_below(const ch_host *host, const ch_plan *plan, pid_t pid, const char *root,
                     const ch_mount *const *mounts, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf list = {0};
    for (; *mounts; mounts++)
        if (live_list_cover(host, plan, *mounts, (*mounts)->source, &list, err) < 0)
            return -1;
    CH_AUTO char *path = live_write_list(host->place(plan), "covers", &list, err);
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "remount");
    CH_AUTO char *namespace = ch_format("/proc/%d/ns/mnt", pid);
    ch_process process = {.argv = CH_LIST(program, namespace, path, root), .own_session = true};
    return path && ch_run(&process, REMOUNT_SECONDS, NULL, err) == 0 ? 0 : -1;
}

int live_cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *const *mounts,
               ch_error *err)
{
    return live_cover_below(host, host->plan_of(sandbox), host->pid_of(sandbox), "/", mounts, err);
}
