/* The files in an agent's state that it acts on in every project. */
#ifndef CH_REPORT_AGENT_STATE_H
#define CH_REPORT_AGENT_STATE_H

#include "common/report/places.h"

/* At the top of a mount of the agent's state. */
extern const report_place report_state_places[];

/* What an agent puts there by itself: Claude Code's plugins' data, Codex's built-in skills, and
 * opencode's settings while they are blank. */
bool report_is_routine(const char *path);

/* An agent may keep its MCP servers in a JSON file that changes in every run for other reasons. For
 * each such file at the top of a state folder, this adds a digest of the servers, then its path. */
void report_list_servers(const char *folder, ch_strvec *digests);

#endif
