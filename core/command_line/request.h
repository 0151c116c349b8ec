/* What the user asked for: the command line, read together with the settings. */
#ifndef CH_CORE_REQUEST_H
#define CH_CORE_REQUEST_H

#include "args.h"

extern ch_request request;
extern struct args request_args;

/* Parses the words, and gives the settings their flags' values. */
int request_read(const char *program, const char *const *words, ch_error *err);
/* Fills in `request` again, after more of the settings have been approved. */
void request_refresh(void);
/* Gives an --exec the agent that a run would have, as ch_request.agent_optional says. */
void request_offer_agent(void);

#endif
