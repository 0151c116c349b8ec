/* Names of images, read as the engines read them. */
#ifndef CH_BROKER_REFERENCE_H
#define CH_BROKER_REFERENCE_H

#include "util/base.h"

/* REGISTRY/PATH:TAG or REGISTRY/PATH@DIGEST with every default filled in, or NULL if the text is
 * no image name. */
char *reference_normalise(const char *text);
/* Whether an engine might take the text for an image's ID, or for the start of one. */
bool reference_may_be_id(const char *text);

bool reference_is_pattern(const char *pattern);
/* Whether one of the patterns matches the name. A `*` also matches `/`, except in the registry part
 * of a pattern. */
bool reference_allowed(const char *const *patterns, const char *text);

#endif
