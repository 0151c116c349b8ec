/* Running npm: the host's, or else the default image's. */
#ifndef CH_COMMON_NPM_H
#define CH_COMMON_NPM_H

#include "util/strbuf.h"

/* Runs npm in a folder of ours, so that the user's settings apply and no project's do. Without
 * `output`, its progress and complaints are shown to the user. */
int npm_run(const ch_host *host, const char *folder, const char *const *arguments,
            ch_strbuf *output, ch_error *err);

#endif
