/* The ${...} variables of devcontainer.json, and the sandbox's environment. */
#ifndef CH_DEVCONTAINER_VARIABLES_H
#define CH_DEVCONTAINER_VARIABLES_H

#include "config.h"

/* Replaces the variables that the specification defines, and leaves any others. */
const char *variables_expand(const ch_host *host, const struct config *config, const char *text);
/* A string, expanded, or a number or boolean as text. NULL for anything else. */
const char *variables_text(const ch_host *host, const struct config *config, const cJSON *item);
/* Adds the name of each variable of the host that the item, or anything in it, reads. */
void variables_list_local(const cJSON *item, ch_strvec *names);

/* Learns the image's own variables, if the file uses ${containerEnv:...}. */
int variables_read_image(const ch_host *host, struct config *config, const char *image,
                         ch_error *err);
/* Adds containerEnv and remoteEnv to the plan. With `of_image`, adds only the values that use
 * ${containerEnv:...}, which need variables_read_image() first. Without it, adds only the
 * others. */
int variables_add(const ch_host *host, ch_plan *plan, const struct config *config, bool of_image,
                  ch_error *err);

#endif
