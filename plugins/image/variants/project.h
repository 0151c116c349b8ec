/* The project's .copilot_here/Containerfile, which adds to the image of its variant. */
#ifndef VARIANTS_PROJECT_H
#define VARIANTS_PROJECT_H

#include "util/base.h"

#define PROJECT_FILE "Containerfile"

int project_describe(const ch_host *host, const ch_source *source, ch_effects *effects,
                     ch_error *err);
/* The approved file, or NULL if the project has none. */
const ch_source *project_file(const ch_host *host);
/* Gives the image that results from building the file on `base`. Builds it if it is missing. */
int project_image(const ch_host *host, const ch_plan *plan, const char *base, const char **image,
                  ch_error *err);

#endif
