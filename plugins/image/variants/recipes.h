/* Building a variant from its recipes, and remembering that runs are to use the result. */
#ifndef VARIANTS_RECIPES_H
#define VARIANTS_RECIPES_H

#include "catalogue.h"

/* The image that was built for the variant on that runtime, or NULL. Starts no process. */
const char *built_image(const ch_host *host, const char *runtime, const variant *item);
int build_variant(const ch_host *host, const char *name, ch_error *err);
int forget_built_variant(const ch_host *host, const char *name, ch_error *err);

#endif
