/* Runs npm on the host, or in the default image if the host has none. */
#ifndef CH_COMMON_NPM_H
#define CH_COMMON_NPM_H

#include "util/strbuf.h"

/* Runs npm in `folder`, which is in the store, so that the user's .npmrc applies and no project's
 * does. If `output` is NULL, npm's progress and errors are shown to the user. */
int npm_run(const ch_host *host, const char *folder, const char *const *arguments,
            ch_strbuf *output, ch_error *err);

#endif
