/*
 * A named sandbox's monitor has no terminal. Its standard error, which its helper programs share,
 * is a file. Each client shows what no client has shown before.
 */
#ifndef CH_CORE_MESSAGES_H
#define CH_CORE_MESSAGES_H

#include "util/base.h"

/* In the monitor: makes that file the standard error. */
int messages_redirect(const char *name, ch_error *err);
/* In the monitor: empties the file if it has grown past a megabyte. */
void messages_limit(void);
/* In a client. */
void messages_show(const char *name);

#endif
