/* Telling the user and the sandbox what this run is. */
#ifndef CH_CORE_SESSION_H
#define CH_CORE_SESSION_H

#include "util/base.h"

#define SESSION_INFO_VARIABLE "COPILOT_HERE_SESSION_INFO"

/* Adds that variable. */
int session_add_info(ch_plan *plan, const ch_request *request, const char *runtime, ch_error *err);
bool session_is_quiet(void);
/* Prints nothing under --quiet. */
void session_print_banner(const ch_plan *plan, const ch_request *request, const char *runtime);

#endif
