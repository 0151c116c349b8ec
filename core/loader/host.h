/* The host's side of the ABI. */
#ifndef CH_CORE_HOST_H
#define CH_CORE_HOST_H

#include "util/base.h"

/* Each plugin gets a copy, by whose address it is known. */
extern const ch_host host_table;

#endif
