/* A log in .copilot_here/logs/, of one JSON object a line, that never outgrows its limit. */
#ifndef CH_JSON_LOG_H
#define CH_JSON_LOG_H

#include "common/json/json.h"

enum {
    JSON_LOG_LIMIT = 8 << 20, /* on reaching this, the log is cut down to */
    JSON_LOG_KEPT = 2 << 20,  /* its newest lines */
};

/* For the plugin: opens the log, following no link, and has git ignore the folder. Gives the
 * descriptor to pass to the helper program, or -1. */
int json_log_open(const ch_host *host, const char *name, ch_error *err);
/* Adds "ts", the time in UTC, to the entry and appends it. A descriptor of -1 logs nothing. */
void json_log_write(int fd, cJSON *entry);

#endif
