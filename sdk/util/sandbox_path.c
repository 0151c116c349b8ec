#include "util/sandbox_path.h"

#include "util/entries.h"
#include "util/path.h"
#include "util/strvec.h"
#include "util/text.h"

/* A project may lie inside these folders, but the sandbox needs each folder itself, so the host's
 * cannot be mounted over it. */
static const char *const shared_folders[] = {"/",          "/home",    "/opt",     "/root",
                                             "/run",       "/tmp",     "/usr",     "/var",
                                             "/usr/local", "/var/lib", "/var/tmp", NULL};

/* Everything in these is the system's. */
static const char *const system_trees[] = {"/bin",
                                           "/dev",
                                           "/etc",
                                           "/lib",
                                           "/lib32",
                                           "/lib64",
                                           "/libx32",
                                           "/proc",
                                           "/sbin",
                                           "/sys",
                                           "/usr/bin",
                                           "/usr/include",
                                           "/usr/lib",
                                           "/usr/lib64",
                                           "/usr/libexec",
                                           "/usr/sbin",
                                           "/usr/share",
                                           "/usr/local/bin",
                                           "/usr/local/include",
                                           "/usr/local/lib",
                                           "/usr/local/sbin",
                                           "/usr/local/share",
                                           "/var/run",
                                           CH_SANDBOX_SHARE,
                                           NULL};

char *ch_usual_sandbox_path(const char *home, const char *path)
{
    const char *rest = ch_equal(home, "/") ? NULL : ch_path_below(path, home);
    return rest ? ch_path_join(CH_SANDBOX_HOME, rest) : ch_path_join("/work", path);
}

bool ch_is_system_path(const char *path)
{
    return ch_path_in_any(path, system_trees) || ch_list_has(shared_folders, path);
}

bool ch_is_reserved_target(const char *target)
{
    return ch_path_in_any(target, CH_LIST(CH_SANDBOX_SHARE, "/proc")) || ch_equal(target, "/");
}

bool ch_plan_shows(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_symlink, link, host, plan)
        if (ch_path_below(path, link->path))
            return true;
    const ch_mount *holder = ch_mount_holding(host, plan, path);
    return holder && holder->access != CH_ACCESS_HIDDEN &&
           !ch_equal(holder->entry.role, CH_ROLE_HOME);
}
