/* A run with --in NAME: it creates, starts or joins that sandbox, as needed. */
#ifndef CH_CORE_NAMED_RUN_H
#define CH_CORE_NAMED_RUN_H

#include "util/base.h"

/* Gives the command's exit code, or -1. If it forks a monitor, that returns from here too, once
 * the sandbox has stopped. `argv` is the program's own. */
int named_run(char **argv, ch_error *err);

#endif
