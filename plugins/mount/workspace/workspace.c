/* Mounts the current folder read-write and starts the command there. For each of the user's mounts
 * it also adds symlinks, so that both its host path and its usual sandbox path work inside. */
#include "common/tree/mounts.h"
#include "util/entries.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const char *target = host->sandbox_path(host, host->paths->current);
    if (CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_WORKSPACE,
               .source = host->paths->current, .target = target,
               .access = CH_ACCESS_READ_WRITE) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_workdir, .path = target);
}

static int add_symlink(const ch_host *host, ch_plan *plan, const char *path, const char *target,
                       ch_error *err)
{
    if (ch_equal(path, target) || ch_is_system_path(path))
        return 0;
    return CH_ADD(host, plan, err, ch_symlink, .path = path, .target = target);
}

/* $HOME and $PWD may reach a folder through a symlink, and shells and editors use that spelling. If
 * `written` is such a name for a folder that holds `path`, this makes that spelling of `path` lead
 * to `target` too. */
static int add_written_name(const ch_host *host, ch_plan *plan, const char *written,
                            const char *path, const char *target, ch_error *err)
{
    CH_AUTO char *real = written && written[0] == '/' ? realpath(written, NULL) : NULL;
    const char *rest = real ? ch_path_below(path, real) : NULL;
    CH_AUTO char *name = rest ? ch_path_join(written, rest) : NULL;
    return name && !ch_equal(name, path) ? add_symlink(host, plan, name, target, err) : 0;
}

static int add_names(const ch_host *host, ch_plan *plan, const ch_mount *mount, ch_error *err)
{
    const char *path = mount->stands_for ? mount->stands_for : mount->source;
    CH_AUTO char *usual = ch_usual_sandbox_path(host->paths->home, path);
    if (ch_is_system_path(path) && !ch_equal(path, mount->target) &&
        ch_equal(usual, mount->target) &&
        CH_ADD(host, plan, err, ch_note,
               .text = host->keep(host, "%s is at %s, since the sandbox has its own %s", path,
                                  usual, path)) < 0)
        return -1;
    if (add_symlink(host, plan, ch_equal(path, mount->target) ? usual : path, mount->target, err) <
        0)
        return -1;
    return add_written_name(host, plan, getenv("HOME"), path, mount->target, err);
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_EACH (ch_mount, mount, host, plan)
        if (tree_is_asked_for(mount) && mount->access != CH_ACCESS_HIDDEN &&
            add_names(host, plan, mount, err) < 0)
            return -1;
    const char *current = host->paths->current;
    return add_written_name(host, plan, getenv("PWD"), current, host->sandbox_path(host, current),
                            err);
}

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute, .adjust = adjust};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 10, .name = "workspace",
          .help = "the current folder, read-write", .ops = &ops)
