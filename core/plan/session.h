/* Telling the user and the sandbox what this run is. */
#ifndef CH_CORE_SESSION_H
#define CH_CORE_SESSION_H

#include "util/base.h"

/* Adds COPILOT_HERE_SESSION_INFO. */
int session_add_info(ch_plan *plan, const ch_request *request, const char *runtime, ch_error *err);
void session_print_banner(const ch_plan *plan, const ch_request *request, const char *runtime);

#endif
