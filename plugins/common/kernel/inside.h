/*
 * Code for the first program that runs on a sandbox's own kernel. Such programs are linked
 * statically. See layout.h.
 */
#ifndef CH_KERNEL_INSIDE_H
#define CH_KERNEL_INSIDE_H

#include "util/strvec.h"

/* Adds the strings in a file of layout.h. */
int inside_read_strings(const char *path, ch_strvec *strings, ch_error *err);
int inside_read_user(uid_t *uid, gid_t *gid, ch_error *err);

/* Called in each child just before it runs its program, to give up what it must not have. */
typedef int inside_step(ch_error *err);

/*
 * Starts the guest as the first process of a new PID namespace, with these standard streams, and
 * starts the relay on `stream`. The relay is our child and not the guest's, since the guest kills
 * its children before the relay has finished. Returns the guest's PID, or -1.
 */
pid_t inside_start(const int streams[3], int stream, inside_step *drop_privileges, ch_error *err);
/* Waits for the guest, and gives its exit code. */
int inside_wait(pid_t guest);

#endif
