/* Choosing the runtime, and reaching an engine's optional operations. */
#ifndef CH_CORE_RUNTIMES_H
#define CH_CORE_RUNTIMES_H

#include "loader/loader.h"

/* The one that was named, or the first that works. Drops the image if that needs none. */
int runtimes_choose(ch_plan *plan, ch_error *err);
/* NULL before the choice. */
struct plugin *runtimes_chosen(void);
/* Whether a runtime that works cannot bind the host's files. */
bool runtimes_needs_copies(const struct plugin *runtime);
/* The chosen one if it fits, or else the first that works and fits. */
int runtimes_for(bool images, struct plugin **runtime, ch_error *err);
/* Whether it works here and the policy allows it. Asked once. */
int runtimes_probe(struct plugin *runtime, ch_error *err);

/* See the functions of these names in ch_host. */
int runtimes_describe_engine(const ch_host *host, const ch_engine **engine, ch_error *err);
int runtimes_inspect_image(const ch_host *host, const char *reference, const ch_image_facts **facts,
                           ch_error *err);
int runtimes_pull_image(const ch_host *host, const char *reference, ch_error *err);
int runtimes_build_image(const ch_host *host, const ch_build *build, ch_error *err);
void runtimes_prune_images(const ch_host *host, const char *repository, const char *keep,
                           uint32_t days);

#endif
