#include "common/tree/mounts.h"

#include "util/entries.h"
#include "util/path.h"
#include "util/strvec.h"

bool tree_is_users(const ch_mount *mount)
{
    return mount->protection != CH_PROTECTION_NONE;
}

bool tree_is_live(const ch_mount *mount)
{
    return mount->protection == CH_PROTECTION_FULL;
}

bool tree_is_asked_for(const ch_mount *mount)
{
    return mount->entry.role &&
           ch_list_has(CH_LIST(CH_ROLE_WORKSPACE, CH_ROLE_EXTRA, TREE_ROLE_REPOSITORY),
                       mount->entry.role);
}

char *tree_target_through(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                          const char *path)
{
    const char *rest = ch_path_below(path, mount->source);
    CH_AUTO char *target = rest ? ch_path_join(mount->target, rest) : NULL;
    return target && ch_mount_holding(host, plan, target) == mount ? CH_TAKE(target) : NULL;
}

char *tree_path_under(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                      const ch_mount **holder)
{
    CH_AUTO char *parent = ch_path_parent(mount->target);
    *holder = ch_mount_holding(host, plan, parent);
    if (!*holder || *holder == mount)
        return NULL;
    return ch_path_join((*holder)->source, ch_path_below(mount->target, (*holder)->target));
}
