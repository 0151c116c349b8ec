/* The life cycle of a run: plugins build the plan in steps, and the runtime carries it out. */
#ifndef CH_CORE_RUN_H
#define CH_CORE_RUN_H

#include "util/base.h"

/* The launcher itself failed, as `docker run` and `env` say it. */
enum {
    EXIT_OURS = 125
};

/* Gets approval, and builds and checks the plan, with no other side effects. */
int run_build_plan(ch_plan **plan, ch_error *err);
/* Gives the exit code: that of the command, or EXIT_OURS after it has said why. -1 is a failure
 * before anything began. */
int run_plan(ch_plan *plan, ch_error *err);

#endif
