/* The administrator's policy.ini, which no flag, variable or other file overrules. */
#ifndef CH_CORE_POLICY_H
#define CH_CORE_POLICY_H

#include "util/base.h"

/* A broken policy forbids users' plugins, and fails policy_problem(). */
void policy_load(void);
int policy_problem(ch_error *err);
/* NULL if there is none. */
const char *policy_path(void);

/* Each refusal names its rule. */
int policy_check_user_plugin(ch_error *err);
int policy_check_build(const ch_build *build, ch_error *err);
int policy_check_runtime(const char *name, ch_error *err);
int policy_check_request(const ch_request *request, ch_error *err);
int policy_check_plan(const ch_plan *plan, const ch_request *request, const ch_plugin *runtime,
                      ch_error *err);
/* For a side plan, which would run on this runtime and behind this wall. */
int policy_check_side_plan(const ch_plan *plan, const ch_plugin *runtime, ch_wall wall,
                           ch_error *err);

/* Adds what the policy always hides. */
int policy_contribute(const ch_host *host, ch_plan *plan, ch_error *err);

#endif
