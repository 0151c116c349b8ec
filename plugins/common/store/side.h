/* Running one short command in a side plan. */
#ifndef CH_COMMON_SIDE_H
#define CH_COMMON_SIDE_H

#include "util/strbuf.h"

/* Pulls the image if the engine does not have it, unless the entry forbids that. */
int side_get_image(const ch_host *host, const ch_image *image, ch_error *err);
/* A plan for the command, in the image unless that is NULL. */
int side_plan(const ch_host *host, const char *image, const char *const *argv, ch_plan **plan,
              ch_error *err);
/* Fails unless the command exits with 0. Its standard error goes to the user if `loud`, and else
 * into the error. `output` may be NULL. */
int side_run(const ch_host *host, ch_plan *plan, bool loud, ch_strbuf *output, ch_error *err);

#endif
