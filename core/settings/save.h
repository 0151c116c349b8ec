/* Changing settings files. See `edit` and `save` in ch_host. */
#ifndef CH_CORE_SAVE_H
#define CH_CORE_SAVE_H

#include "util/base.h"

int save_edit(const ch_host *host, const char *name, ch_layer layer, ch_editor *editor, void *data,
              ch_error *err);
int save_setting(const ch_host *host, const char *name, ch_layer layer, const char *text,
                 ch_error *err);

#endif
