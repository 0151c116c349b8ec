/* The names of the published images, for every plugin that needs one. */
#ifndef CH_COMMON_IMAGE_DEFAULT_H
#define CH_COMMON_IMAGE_DEFAULT_H

#include <copilot_here/plugin.h>
#include <string.h>

#define CH_IMAGE_REPOSITORY "ghcr.io/gordonbeeming/copilot_here"
#define CH_IMAGE_TAG_PREFIX "copilot-"
#define CH_IMAGE_DEFAULT_VARIANT "latest"

/* The default image, which a project's settings cannot change. The engine may not have it yet. */
static inline const char *ch_default_image(const ch_host *host)
{
    const char *repository = CH_IMAGE_REPOSITORY;
    CH_EACH_VALUE (value, host, "image.repository")
        if (value->layer <= CH_LAYER_GLOBAL)
            repository = value->text;
    return host->keep(host, "%s:" CH_IMAGE_TAG_PREFIX CH_IMAGE_DEFAULT_VARIANT, repository);
}

/* What ch_image.no_pull is, for an image that is needed outside any plan. */
static inline bool ch_pulling_is_off(const ch_host *host)
{
    const ch_value *policy = host->value(host, "image.pull");
    return policy && strcmp(policy->text, "never") == 0;
}

#endif
