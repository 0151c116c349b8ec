/* Features: folders with an install.sh, from the project or from a registry. */
#ifndef CH_DEVCONTAINER_FEATURES_H
#define CH_DEVCONTAINER_FEATURES_H

#include "config.h"

#define FEATURE_CACHE "devcontainer-features-1" /* in the user's cache folder */

/* Lists the features in devcontainer.json, and reads the local ones into config->files. */
int features_load(const ch_host *host, struct config *config, ch_error *err);
/* Fetches the others and their dependencies, and puts all in the order of their installation. */
int features_fetch(const ch_host *host, struct config *config, bool no_pull, ch_error *err);
/* Adds the features' IDs, metadata and options to the inputs that name the built image. */
void features_describe(const ch_host *host, const struct config *config, ch_strbuf *inputs);
/* Puts them in a build's context, and adds the instructions that install them. */
int features_write(const ch_host *host, const struct config *config, const char *context,
                   ch_strvec *instructions, ch_error *err);

#endif
