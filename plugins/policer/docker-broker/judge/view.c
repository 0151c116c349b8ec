#include "view.h"

#include "util/path.h"
#include "util/text.h"

const struct view_mount *view_holder(const struct view *view, const char *path)
{
    const struct view_mount *holder = NULL;
    for (size_t i = 0; i < view->count; i++)
        if (ch_path_below(path, view->mounts[i].target))
            holder = &view->mounts[i];
    return holder;
}

/* A name can be replaced if it is in a writable folder and is no mount point. */
static bool can_replace_on_the_way(const struct view *view, const char *top, const char *below)
{
    CH_AUTO char *path = ch_path_join(top, below);
    while (!ch_equal(path, top)) {
        const struct view_mount *holder = view_holder(view, path);
        if (holder->access == CH_ACCESS_READ_WRITE && !ch_equal(holder->target, path))
            return true;
        CH_AUTO char *child = path;
        path = ch_path_parent(child);
    }
    return false;
}

bool view_is_fixed(const struct view *view, const struct view_mount *mount)
{
    for (size_t i = 0; i < view->count; i++) {
        const struct view_mount *other = &view->mounts[i];
        const char *below = ch_path_below(mount->source, other->source);
        if (below && other->access == CH_ACCESS_READ_WRITE &&
            can_replace_on_the_way(view, other->target, below))
            return false;
    }
    return true;
}

size_t view_pieces(const struct view *view, const char *path, bool read_only, struct piece *pieces)
{
    const struct view_mount *holder = view_holder(view, path);
    size_t count = 0;
    for (size_t i = 0; holder && i < view->count; i++) {
        const struct view_mount *mount = &view->mounts[i];
        const char *at = mount == holder ? "" : ch_path_below(mount->target, path);
        if (!at)
            continue;
        if (!mount->shared)
            return 0;
        pieces[count++] = (struct piece){
            .mount = mount,
            .within = mount == holder ? ch_path_below(path, mount->target) : "",
            .at = at,
            .read_only = read_only || mount->access != CH_ACCESS_READ_WRITE,
        };
    }
    return count;
}
