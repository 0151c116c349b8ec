/* Getting a published image into the runtime, as the pull policy says. */
#ifndef CH_COMMON_IMAGE_PULL_H
#define CH_COMMON_IMAGE_PULL_H

#include "common/image/default.h"
#include "util/base.h"

/* For the table of each plugin that pulls or cleans up images. */
#define PULL_SETTINGS                                                                              \
    CH_SETTING(.name = "image.repository", .fallback = CH_IMAGE_REPOSITORY,                        \
               .help = "where the variants' images come from", .grant = "take images from",        \
               .check = check_repository),                                                         \
        CH_SETTING(.name = "image.pull", .type = CH_CHOICE, .fallback = "always",                  \
                   .choices = CH_LIST("always", "daily", "missing", "never"),                      \
                   .flags = CH_SETTING_AT_START, .help = "when a run pulls its image"),            \
        CH_SETTING(.name = "image.cleanup", .type = CH_BOOLEAN, .fallback = "true",                \
                   .flags = CH_SETTING_GRANT_IF_ON | CH_SETTING_AT_START,                          \
                   .grant = "remove old images:",                                                  \
                   .help =                                                                         \
                       "after a pull, remove the repository's unused images older than 7 days")

int check_repository(const ch_host *host, const char *name, ch_error *err);

/* In the order of the choices of image.pull. */
typedef enum pull_policy {
    PULL_ALWAYS,
    PULL_DAILY,
    PULL_MISSING,
    PULL_NEVER,
} pull_policy;

/* The policy that the settings choose, and the one for a run, which pulls less when offline. */
pull_policy chosen_pull_policy(const ch_host *host);
pull_policy pull_policy_of(const ch_host *host, const ch_plan *plan);
/* Gives 1 if the runtime has the image, 0 if not, or -1. */
int has_image(const ch_host *host, const char *reference, ch_error *err);
/* Whether no registry can have a newer image of that name. */
bool never_changes(const char *reference);
/* Pulls, and then sets the clean-up going. */
int pull_now(const ch_host *host, const char *reference, ch_error *err);
/* Pulls if that is due. A pull that fails is only a warning where the engine has a copy. */
int pull_if_due(const ch_host *host, const char *reference, pull_policy policy, ch_error *err);
/* At most daily, unless switched off, removes the repository's other old images in the background.
 */
void clean_up(const ch_host *host, const char *repository, const char *keep);

#endif
