/*
 * Keeps hidden and read-only paths protected when a container binds a folder that holds them. Such
 * a bind becomes several mounts: the folder, and a "mask" over each protected path.
 *
 * The engine mounts them from the shallowest to the deepest, and resolves each target separately,
 * following the container's symlinks. A symlink could send the folder to one place and its masks to
 * another, which would expose the protected paths. So a folder whose target is no deeper than the
 * deepest mask must not be behind a symlink, nor inside another mount, where a symlink could
 * appear.
 *
 * A running container cannot replace a mount point, but it can replace the folders above one. If
 * such a target has parent folders, the container may therefore be started only once.
 */
#ifndef CH_BROKER_MASKS_H
#define CH_BROKER_MASKS_H

#include "review.h"

struct layout {
    ch_strvec targets; /* every mount target that the client asked for */
    ch_strvec folders; /* those of them that are folders */
    size_t depth;      /* path components in the deepest mask's target; 0 if there is no mask */
};

/* Records a mask at the relative path `at`, below a bind's `target`. */
int note_mask(struct review *review, struct layout *layout, const char *target, const char *at);
bool starts_only_once(const struct layout *layout);
int check_masks(struct review *review, const struct layout *layout, const cJSON *image);

#endif
