/* The files that a host may act on without being asked. */
#ifndef CH_REPORT_PLACES_H
#define CH_REPORT_PLACES_H

#include "util/base.h"

typedef struct report_place {
    const char *what;
    const char *const *patterns; /* a folder stands for all that is in it */
} report_place;

/* In any folder of the user's writable mounts. */
extern const report_place report_project_places[];
/* At the top of a mount of the agent's state. */
extern const report_place report_state_places[];

/* What an agent puts there by itself: Claude Code's plugins' data, Codex's built-in skills, and
 * opencode's settings while they are blank. */
bool report_is_routine(const char *path);

/* A digest of the MCP servers in a state folder's .claude.json, which changes in every run for
 * other reasons. */
char *report_claude_servers(const char *folder);

#endif
