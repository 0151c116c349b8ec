/* The steps in which the plugins build the plan, from `contribute` to `prepare`. */
#ifndef CH_CORE_PLANNING_H
#define CH_CORE_PLANNING_H

#include "base/keep.h"

/* The plugins that this run uses, in the order in which they are called. */
extern struct list active_plugins;

/* Checks the set-up, and gets approval for the project's settings. */
int planning_get_approval(ch_error *err);
/* Does that, and builds and checks the plan, with no other side effects. */
int planning_build(ch_plan **plan, ch_error *err);
/* The slow steps: `prefetch` and `prepare`. */
int planning_prepare(ch_plan *plan, ch_error *err);
/* How many of the active plugins the `prefetch` step has reached. Only those get `stop`. */
size_t planning_prefetched(void);

#endif
