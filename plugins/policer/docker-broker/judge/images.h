/* Which images a sandbox may use: those on the allowlist, and those that it built. */
#ifndef CH_BROKER_IMAGES_H
#define CH_BROKER_IMAGES_H

#include "review.h"

bool is_usable_image(const struct session *session, const cJSON *image);
/* Gives the image's details, or NULL when the review must stop. */
const cJSON *need_usable_image(struct review *review, const char *name);
/* The engine's own spelling of the name if it is one of the image's, or else the image's ID. */
const char *stable_name(const cJSON *image, const char *name);
/* For a build: gives what the engine may be told in place of the name, or NULL after a refusal. */
char *judge_base_image(struct review *review, const char *name);

#endif
