/* Building an image for a project, with an open network or with the run's own. */
#ifndef CH_COMMON_IMAGE_BUILD_H
#define CH_COMMON_IMAGE_BUILD_H

#include "util/strvec.h"

/* In a build's context, this folder holds what the launcher adds. */
#define BUILD_OWN_FOLDER ".copilot_here-build"

#define BUILD_NETWORK_SETTING                                                                      \
    CH_SETTING(.name = "image.build_network", .type = CH_CHOICE, .flags = CH_SETTING_AT_START,     \
               .choices = CH_LIST("open", "run"), .grant = "build with the network",               \
               .harmless = build_network_is_run,                                                   \
               .help = "the network of a project's build: open, or the run's own")

typedef struct image_build {
    const char *reference;
    const char *const *instructions; /* each on one line */
    const char *context;             /* a private folder, to which files are added */
    const char *const *arguments;    /* NAME=VALUE */
    const char *target;
    bool uses_run_network;
} image_build;

bool build_network_is_run(const ch_host *host, const char *value);
/* Whether the settings, up to the layer `highest`, restrict builds to the run's network. */
bool build_uses_run_network(const ch_host *host, ch_layer highest, bool by_default);

/* Adds a Containerfile's instructions, each on one line, as an engine reads them: comment lines
 * go, and a final backslash joins the next line. */
void build_split_instructions(const char *text, ch_strvec *instructions);
/* What follows the instruction's first word, or NULL if that is not `keyword`. */
const char *build_arguments_of(const char *instruction, const char *keyword);

int build_run(const ch_host *host, const ch_plan *plan, const image_build *build, ch_error *err);

#endif
