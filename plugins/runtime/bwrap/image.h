/* The root of a sandbox that runs an image from the store. */
#ifndef CH_BWRAP_IMAGE_H
#define CH_BWRAP_IMAGE_H

#include "common/image/store.h"

/* Adds bwrap's arguments for the root, and prepares its folders in the plan's place. */
int image_add_root(const ch_host *host, const ch_plan *plan, const stored_image *image,
                   ch_strvec *argv, ch_error *err);

#endif
