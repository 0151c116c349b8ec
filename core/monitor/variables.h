/*
 * The variables of a command that joins a named sandbox. Its client has planned it, but only the
 * monitor knows what `prepare` added, such as the agent's place on the PATH and the placeholders
 * of secrets. So the client sends its own, and the monitor merges the two.
 */
#ifndef CH_CORE_VARIABLES_H
#define CH_CORE_VARIABLES_H

#include "base/keep.h"
#include "protocol.h"

/* In the client: adds the plan's variables, and the names of its secrets, to a PROTOCOL_RUN. */
void variables_add_to_request(const ch_plan *plan, cJSON *body);
/* In the monitor: to be called before `prepare`, to tell later what that has added. */
void variables_note_planned(const ch_plan *plan);
/* Gives the command's variables, in an array to free. They point into `body` and the plan. */
ch_variable *variables_merge(const ch_plan *running, const cJSON *body, size_t *count);

#endif
