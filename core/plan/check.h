/* Checks that the runtime and the plugins can enforce every entry of a plan. If they cannot, the
 * run is refused. */
#ifndef CH_CORE_CHECK_H
#define CH_CORE_CHECK_H

#include "loader/loader.h"

/* `final`: nothing may still be pending. */
int check_plan(const ch_plan *plan, const struct plugin *runtime, bool final, ch_error *err);

#endif
