/* A plain run: a monitor for one command, with this process as its one client. */
#ifndef CH_CORE_PLAIN_RUN_H
#define CH_CORE_PLAIN_RUN_H

#include "monitor/protocol.h"

/* Forks. The monitor returns from here with the run's exit code; the client exits with the same,
 * and returns only if something went wrong. */
int plain_run(ch_plan *plan, ch_error *err);

/* For any client that has forked a monitor. Waits until `fd` can be read, or for that long if
 * `milliseconds` is not -1, and meanwhile passes our signals on to the monitor. */
bool client_await(pid_t monitor, int fd, int other_fd, int milliseconds);
/* Reads the first message on the connection, and gives whether it is PROTOCOL_READY. */
bool client_receive_ready(int connection);
/* Waits for the monitor to exit, and gives its exit code. Fails if it was killed. */
int client_reap(pid_t monitor, ch_error *err);
/* The start of a PROTOCOL_RUN for this command line. */
cJSON *client_new_request(void);

#endif
