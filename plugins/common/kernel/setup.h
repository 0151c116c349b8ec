/* System calls that set up namespaces and privileges, on the host's kernel or on the other one. */
#ifndef CH_KERNEL_SETUP_H
#define CH_KERNEL_SETUP_H

#include "util/base.h"

/* Enters a new user namespace, where the present IDs show as these, with every capability. */
int setup_user_namespace(uid_t uid, gid_t gid, ch_error *err);
/* Mounts the /proc of this process's PID namespace. */
int setup_proc(ch_error *err);
/* Brings a network interface up. */
int setup_interface(const char *name, ch_error *err);
/* No program that is run from now on has or can gain a capability, even as root. */
int setup_no_privileges(ch_error *err);
/* Gives up the capabilities that this process has now. */
int setup_no_capabilities(ch_error *err);

#endif
