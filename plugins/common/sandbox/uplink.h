/* A way out of the sandbox's network namespace, which does not lead to the host's loopback. */
#ifndef CH_SANDBOX_UPLINK_H
#define CH_SANDBOX_UPLINK_H

#include "util/base.h"

/* Where the network's program answers DNS queries. */
#define SANDBOX_RESOLVER "10.0.2.3"

/* Finds slirp4netns or pasta. Gives NULL if it cannot be used, with the cause in the error, which
 * names the runtime by `title`, and the next step in `fix`. */
char *uplink_find(const char *title, const char **fix, ch_error *err);

/* Lets the sandbox listen below port 1024 on its own loopback, as a container may. */
void uplink_allow_low_ports(pid_t sandbox);

/* Runs `program`, which is slirp4netns or pasta, for the process's namespace, and waits until the
 * network works. The child dies with us, and complains to `log`. */
int uplink_start(const char *program, pid_t sandbox, int log, pid_t *pid, ch_error *err);

#endif
