/*
 * A bind with protected paths in it is several mounts, and the engine finds the target of each
 * anew, following the container's links. A link on the way could send a cover elsewhere and leave
 * its path bare. So no folder that is mounted before the covers may lie behind a link or in another
 * mount. A mount point cannot be replaced, but the folders above it can: where there are any, the
 * container starts only once.
 */
#ifndef CH_BROKER_COVERS_H
#define CH_BROKER_COVERS_H

#include "trial.h"

struct layout {
    ch_strvec targets; /* all that the client asked for */
    ch_strvec folders; /* those of them that are folders */
    size_t depth;      /* of the deepest bind with covers; 0 if there is none */
};

int note_covered(struct trial *trial, struct layout *layout, const char *target);
int check_covers(struct trial *trial, const struct layout *layout, const cJSON *image);

#endif
