/* Making a plan final, and so plain that a runtime only has to bind each mount in turn. */
#ifndef CH_CORE_FREEZE_H
#define CH_CORE_FREEZE_H

#include "util/base.h"

/* See ch_mount and ch_secret for what this does. The plan's place must exist. */
int freeze_plan(ch_plan *plan, ch_error *err);
/* For --dry-run: adds the guest, and fails where freezing surely would. It changes no file. */
int freeze_preview(ch_plan *plan, ch_error *err);

#endif
