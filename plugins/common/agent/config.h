/* An agent's settings file, on the host and in its state, as JSON. */
#ifndef CH_COMMON_AGENT_CONFIG_H
#define CH_COMMON_AGENT_CONFIG_H

#include "common/agent/agent.h"

#include <cJSON.h>

#define AUTO_CJSON CH_CLEANUP(config_delete)

static inline void config_delete(cJSON **item)
{
    cJSON_Delete(*item);
}

/* ---- config.c. Paths are relative to the home, and a missing file is an empty object. */

int config_read_host(const ch_host *host, const ch_plan *plan, const char *path, cJSON **settings,
                     ch_error *err);
int config_read_state(const ch_host *host, const ch_plan *plan, const char *path, cJSON **settings,
                      ch_error *err);
int config_write_state(const ch_host *host, const ch_plan *plan, const char *path,
                       const cJSON *settings, ch_error *err);

/* ---- app_server.c: a TOML file is read and changed by the agent's own program */

int app_server_read(const ch_host *host, const ch_plan *plan, const char *path,
                    const ch_strbuf *text, cJSON **settings, ch_error *err);
/* Sets each member of `members` in the top-level table `table`, in the state's file. */
int app_server_set(const ch_host *host, const ch_plan *plan, const char *path, const char *table,
                   const cJSON *members, ch_error *err);

/* ---- settings.c */

/* Copies the settings that restrict the agent from the host's file into the state, and prints the
 * names of the others. Returns how many it copied, or -1. */
int settings_import(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                    ch_error *err);
/* Prints the names of the settings that are not imported. */
void settings_name_left_out(const agent_profile *profile, const char *path, const cJSON *settings);

#endif
