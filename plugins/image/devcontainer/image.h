/* The dev container's image: pulled, or built from its Dockerfile, and then given its features. */
#ifndef CH_DEVCONTAINER_IMAGE_H
#define CH_DEVCONTAINER_IMAGE_H

#include "config.h"

/* The name that the administrator's policy sees for a Dockerfile, whose bases may be any images. */
#define IMAGE_OF_DOCKERFILE "localhost/copilot_here/devcontainer"

/* Gives the reference of the finished image, and builds what is missing. */
int image_provide(const ch_host *host, const ch_plan *plan, const struct config *config,
                  const char **reference, ch_error *err);

#endif
