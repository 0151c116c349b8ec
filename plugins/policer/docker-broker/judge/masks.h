/*
 * A bind with protected paths in it is several mounts. The engine makes them from the top down, and
 * finds each target anew, following the container's symlinks. A symlink could send a folder one way
 * and its masks another, which would leave their paths bare. So no folder that is mounted before
 * the last such folder may lie behind a symlink, or in another mount, where one could appear. A
 * mount point cannot be replaced, but the folders above it can: where there are any, the container
 * starts once.
 */
#ifndef CH_BROKER_MASKS_H
#define CH_BROKER_MASKS_H

#include "review.h"

struct layout {
    ch_strvec targets; /* all that the client asked for */
    ch_strvec folders; /* those of them that are folders */
    size_t depth;      /* of the deepest folder that has a mask in it; 0 if there is none */
};

/* Notes a piece that goes `at` a path below the target of its bind. */
int note_mask(struct review *review, struct layout *layout, const char *target, const char *at);
bool starts_only_once(const struct layout *layout);
int check_masks(struct review *review, const struct layout *layout, const cJSON *image);

#endif
