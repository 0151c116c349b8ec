/* The sandbox's files as it sees them, and what a bind of one of its paths is made of. */
#ifndef CH_BROKER_VIEW_H
#define CH_BROKER_VIEW_H

#include "util/base.h"

struct view_mount {
    const char *source;
    const char *target;
    ch_access access;
    bool shared; /* a container may be given it */
    int fd;      /* of the source, opened before the sandbox could touch it; or -1 */
};

struct view {
    struct view_mount *mounts; /* parents first */
    size_t count;
};

/* One mount in a container. Its strings are parts of the view's, or of the path. */
struct piece {
    const struct view_mount *mount;
    const char *within; /* the path below the mount's source */
    const char *at;     /* the path below the bind's target */
    bool read_only;
};

/* The deepest mount that holds a normalised path, or NULL. */
const struct view_mount *view_holder(const struct view *view, const char *path);
/* Whether the sandbox cannot put something else at the mount's source. */
bool view_is_fixed(const struct view *view, const struct view_mount *mount);
/* Fills `pieces` with the mounts that show a container the path as the sandbox sees it: one for the
 * path, and one for each mount below it. `pieces` needs room for view->count. Returns their number,
 * or 0 if the path is in no mount or some part of it is not shared. */
size_t view_pieces(const struct view *view, const char *path, bool read_only, struct piece *pieces);

#endif
