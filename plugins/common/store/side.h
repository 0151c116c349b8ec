/* Runs one short command in a side plan: a small sandbox that a plugin starts for its own work. */
#ifndef CH_COMMON_SIDE_H
#define CH_COMMON_SIDE_H

#include "util/strbuf.h"

/* Pulls the image if the engine does not have it, or fails if `image->no_pull` forbids that. */
int side_get_image(const ch_host *host, const ch_image *image, ch_error *err);
/* A plan for the command, in the image unless that is NULL. */
int side_plan(const ch_host *host, const char *image, const char *const *argv, ch_plan **plan,
              ch_error *err);
/* Fails unless the command exits with 0. Its standard error goes to the user if `show_errors` is
 * true, and otherwise into `err`. `output` may be NULL. */
int side_run(const ch_host *host, ch_plan *plan, bool show_errors, ch_strbuf *output,
             ch_error *err);

#endif
