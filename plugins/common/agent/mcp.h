/* Bringing the user's MCP servers into an agent's state. */
#ifndef CH_COMMON_MCP_H
#define CH_COMMON_MCP_H

#include "common/agent/agent.h"

#include <cJSON.h>

/* Copies them without their credentials, and prints what each still needs. Gives their number. */
int mcp_import(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
               ch_error *err);

/* Puts a reference to a variable in the place of each credential: `reference`, with the name for
 * its "{}". With NULL, variables are named in members of their own, as Codex has it. Adds the names
 * of all the variables that the server then needs. */
void mcp_scrub(cJSON *server, const char *reference, ch_strvec *variables);

#endif
