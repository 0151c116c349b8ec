/* The host's side of the ABI. */
#ifndef CH_CORE_HOST_H
#define CH_CORE_HOST_H

#include "util/base.h"

/* Each plugin gets its own copy of this table. The copy's address identifies the calling plugin. */
extern const ch_host host_table;

#endif
