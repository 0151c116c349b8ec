/* Small sandboxes that a plugin runs beside the main one. See `new_plan`, `launch` and `wait` in
 * ch_host. */
#ifndef CH_CORE_SIDE_H
#define CH_CORE_SIDE_H

#include "util/base.h"

int side_new_plan(const ch_host *host, ch_plan **plan, ch_error *err);
int side_launch(const ch_host *host, ch_plan *plan, const int streams[3], ch_sandbox **sandbox,
                ch_error *err);
int side_wait(const ch_host *host, ch_sandbox *sandbox, bool kill, int *exit_code, ch_error *err);

#endif
