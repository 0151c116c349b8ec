/* The names of the published images, for every plugin that needs one. */
#ifndef CH_COMMON_IMAGE_DEFAULT_H
#define CH_COMMON_IMAGE_DEFAULT_H

#include <copilot_here/plugin.h>

#define CH_IMAGE_REPOSITORY "ghcr.io/gordonbeeming/copilot_here"
#define CH_IMAGE_TAG_PREFIX "copilot-"
#define CH_IMAGE_DEFAULT_VARIANT "latest"

/* The default image, which no project has a say in. The engine may not have it yet. */
static inline const char *ch_default_image(const ch_host *host)
{
    const char *repository = CH_IMAGE_REPOSITORY;
    CH_EACH_VALUE (value, host, "image.repository")
        if (value->layer <= CH_LAYER_GLOBAL)
            repository = value->text;
    return host->keep(host, "%s:" CH_IMAGE_TAG_PREFIX CH_IMAGE_DEFAULT_VARIANT, repository);
}

#endif
