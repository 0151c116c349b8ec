/* A way out of the sandbox's network namespace, which does not lead to the host's loopback. */
#ifndef CH_BWRAP_UPLINK_H
#define CH_BWRAP_UPLINK_H

#include "util/base.h"

/* Lets the sandbox listen below port 1024 on its own loopback, as a container may. */
void uplink_allow_low_ports(pid_t sandbox);

/* Runs `program`, which is slirp4netns or pasta, for the process's namespace, and waits until the
 * network works. The child dies with us, and complains to `log`. */
int uplink_start(const char *program, pid_t sandbox, int log, pid_t *pid, ch_error *err);

#endif
