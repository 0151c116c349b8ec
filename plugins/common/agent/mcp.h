/* Bringing the user's MCP servers into an agent's state. */
#ifndef CH_COMMON_MCP_H
#define CH_COMMON_MCP_H

#include "common/agent/agent.h"

#include <cJSON.h>

/* Copies the servers without their credentials, and prints what each still needs. Returns how many
 * there are, or -1. */
int mcp_import(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
               ch_error *err);

/* Replaces each credential in the server's settings with a reference to an environment variable.
 * `reference` is the agent's syntax for one, with "{}" where the name goes, as in "{env:{}}". If it
 * is NULL, Codex's format is used, which lists the names in "env_vars" and "env_http_headers".
 *
 * Adds the name of each variable that the server then needs to `variables`. */
void mcp_scrub(cJSON *server, const char *reference, ch_strvec *variables);

#endif
