/* The core's own options, settings and entries, declared as a plugin declares them. */
#ifndef CH_CORE_BUILTIN_H
#define CH_CORE_BUILTIN_H

#include "util/base.h"

extern const ch_plugin builtin_plugin;

const ch_host *builtin_host(void);
/* Fails if the policy, a plugin or a settings file is broken. */
int builtin_check_setup(ch_error *err);

#endif
