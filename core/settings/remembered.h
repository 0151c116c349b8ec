/* The settings that a named sandbox remembers from one start to the next. */
#ifndef CH_CORE_REMEMBERED_H
#define CH_CORE_REMEMBERED_H

#include "monitor/protocol.h"

/*
 * To be called before the command line's own flags become settings. If the sandbox exists, this
 * moves to the folder where it was made and, unless `forget`, applies what it remembers. It fails
 * if the sandbox is another project's.
 */
int remembered_restore(const char *name, bool forget, ch_error *err);
/* Whether another process has made the sandbox, or changed what it remembers, since
 * remembered_restore(). */
bool remembered_is_outdated(const char *name);
/* The folder where the user is, below the one where the sandbox was made; else "". */
const char *remembered_subfolder(void);
/* Whether the value comes from this command line, and not from the sandbox's memory or a file. */
bool remembered_is_new_flag(const ch_value *value);

/* The record for a start with this plan. */
cJSON *remembered_make_record(const ch_plan *plan);
/* The record's entries for the new flags that can be added to a running sandbox. */
cJSON *remembered_live_flags(void);

#endif
