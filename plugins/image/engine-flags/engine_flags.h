/* Reading SANDBOX_FLAGS. */
#ifndef CH_ENGINE_FLAGS_H
#define CH_ENGINE_FLAGS_H

#include "util/base.h"

/* Known flags become entries of their own kinds, and the rest ch_engine_flag entries. */
int engine_flags_add(const ch_host *host, ch_plan *plan, const char *flags, ch_error *err);

#endif
