/* The files in an agent's state folder that can make it run a program in every project. */
#ifndef CH_REPORT_AGENT_STATE_H
#define CH_REPORT_AGENT_STATE_H

#include "common/report/places.h"

/* The places to look for, relative to the top of a mount of the agent's state. */
extern const report_place report_state_places[];

/* Whether the agent writes this path by itself in normal use, so that it is not worth reporting.
 * These are the data of Claude Code's plugins, Codex's built-in skills, and opencode's settings
 * while they are blank. */
bool report_is_routine(const char *path);

/* An agent may keep its MCP servers in a JSON file that changes in every run for other reasons, so
 * only the servers are compared. For each such file at the top of `folder`, this adds one string: a
 * digest of the servers, followed directly by the file's absolute path. */
void report_list_servers(const char *folder, ch_strvec *digests);

#endif
