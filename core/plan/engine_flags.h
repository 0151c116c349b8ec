/* SANDBOX_FLAGS, and the variables that the user passes in. */
#ifndef CH_CORE_ENGINE_FLAGS_H
#define CH_CORE_ENGINE_FLAGS_H

#include "util/base.h"

/* Known flags become entries of their own kinds, and the rest ch_engine_flag entries. */
int engine_flags_add(const ch_host *host, ch_plan *plan, const char *flags, ch_error *err);
/* Adds NAME=VALUE, or NAME with the host's value if it has one. */
int engine_flags_add_variable(const ch_host *host, ch_plan *plan, const ch_value *value,
                              ch_error *err);

#endif
