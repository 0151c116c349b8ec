/* Choosing the runtime, and reaching the optional operations of runtimes. */
#ifndef CH_CORE_RUNTIMES_H
#define CH_CORE_RUNTIMES_H

#include "loader/loader.h"

/* What a runtime is needed for. */
enum runtime_use {
    RUNTIME_ANY,
    RUNTIME_WITH_IMAGE,  /* one that can run an image */
    RUNTIME_ONLY_IMAGES, /* one that cannot run without an image */
    RUNTIME_WITHOUT_IMAGE,
    RUNTIME_ENGINE,
};

/* Takes the runtime that was named, or the first that works. Removes an image that is not used. */
int runtimes_choose(ch_plan *plan, ch_error *err);
/* NULL before the choice. */
struct plugin *runtimes_chosen(void);
/* The chosen or named runtime if it fits the use, or else the first that works and fits. */
int runtimes_for(enum runtime_use use, struct plugin **runtime, ch_error *err);
/* The runtime for a side plan. */
int runtimes_for_plan(const ch_plan *plan, struct plugin **runtime, ch_error *err);
/* Whether it works here and the policy allows it. Asked once. */
int runtimes_probe(struct plugin *runtime, ch_error *err);
int runtimes_describe_sandbox(const struct plugin *runtime, const ch_plan *plan,
                              ch_sandbox_facts *facts, ch_error *err);
/* Whether a runtime that works cannot bind the host's files. */
bool runtimes_needs_copies(const struct plugin *runtime);
/* How the chosen runtime separates this plan's sandbox from the host's kernel. If the runtime
 * cannot say, this gives the weakest kind, CH_WALL_NAMESPACES. */
ch_wall runtimes_wall(const ch_plan *plan);
/* "namespaces", "user-space-kernel" or "virtual-machine". */
const char *runtimes_wall_name(ch_wall wall);

/* See the functions of these names in ch_host. */
int runtimes_describe_engine(const ch_host *host, const ch_engine **engine, ch_error *err);
int runtimes_inspect_image(const ch_host *host, const char *reference, const ch_image_facts **facts,
                           ch_error *err);
int runtimes_pull_image(const ch_host *host, const char *reference, ch_error *err);
int runtimes_build_image(const ch_host *host, const ch_build *build, ch_error *err);
void runtimes_prune_images(const ch_host *host, const char *repository, const char *keep,
                           uint32_t days);
int runtimes_image_runtime(const ch_host *host, const ch_plugin **runtime, ch_error *err);
const ch_engine *runtimes_engine_with_image(const ch_host *host, const char *reference,
                                            const ch_image_facts **facts);

#endif
