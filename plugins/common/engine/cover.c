#include "live.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"

enum {
    COVER_SECONDS = 30
};

/* The sandbox could write here while the cover was off, so no link on the way is followed. */
static int add_identity(const char *path, ch_strvec *argv, ch_error *err)
{
    CH_AUTO char *real = realpath(path, NULL);
    struct stat facts;
    if (!real || lstat(path, &facts) < 0)
        return ch_fail_errno(err, "cannot find %s", path);
    if (strcmp(real, path) != 0)
        return ch_fail(err, "%s is now a symbolic link, or lies behind one", path);
    ch_strvec_pushf(argv, "%ju:%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    return 0;
}

int live_describe_cover(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                        ch_strvec *argv, ch_error *err)
{
    CH_AUTO char *parent = ch_path_parent(mount->target);
    const ch_mount *holder = ch_mount_holding(host, plan, parent);
    if (!holder || mount->access == CH_ACCESS_READ_WRITE)
        return ch_fail(err, "%s does not narrow another mount", mount->target);
    CH_AUTO char *covered =
        ch_path_join(holder->source, ch_path_below(mount->target, holder->target));
    if (add_identity(mount->source, argv, err) < 0)
        return -1;
    ch_strvec_push(argv, mount->target);
    return add_identity(covered, argv, err);
}

int live_cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *mount, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_pushf(&argv, "%s/remount", host->paths->libexec);
    ch_strvec_pushf(&argv, "/proc/%d/ns/mnt", host->pid_of(sandbox));
    ch_strvec_push(&argv, mount->source);
    if (live_describe_cover(host, host->plan_of(sandbox), mount, &argv, err) < 0)
        return -1;
    ch_process process = {.argv = ch_strvec_list(&argv), .own_session = true};
    return ch_run(&process, COVER_SECONDS, NULL, err) == 0 ? 0 : -1;
}
