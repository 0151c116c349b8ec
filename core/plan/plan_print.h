/* --dry-run: the plan for people or for programs, without its secrets. */
#ifndef CH_CORE_PLAN_PRINT_H
#define CH_CORE_PLAN_PRINT_H

#include "util/base.h"

void plan_print(const ch_plan *plan, const char *runtime, const char *agent, bool as_json);

#endif
