/* What the rest of the guest needs of an outbound gate. */
#ifndef CH_GUEST_OUTBOUND_START_H
#define CH_GUEST_OUTBOUND_START_H

#include "util/strbuf.h"

/* Carries out a WIRE_OUTBOUND, or gives -1 and errno. Call it from the main thread. */
int guest_outbound_start(uint32_t mode_and_port, const ch_strbuf *destinations);
/* Waits a moment for what the commands last wrote to reach the gate. */
void guest_outbound_drain(void);

#endif
