/* A log in .copilot_here/logs/, of one JSON object a line, that never outgrows its limit. */
#ifndef CH_JSON_LOG_H
#define CH_JSON_LOG_H

#include "common/json/json.h"

enum {
    JSON_LOG_LIMIT = 8 << 20, /* a log that would grow past this many bytes is shortened */
    JSON_LOG_KEPT = 2 << 20,  /* how many bytes of the newest lines it then keeps */
};

/* Opens the log without following symlinks, and makes git ignore its folder. The plugin calls this
 * and passes the descriptor to its helper program. Returns the descriptor, or -1. */
int json_log_open(const ch_host *host, const char *name, ch_error *err);
/* Adds "ts", the time in UTC, to the entry and appends it. A descriptor of -1 logs nothing. */
void json_log_write(int fd, cJSON *entry);

#endif
