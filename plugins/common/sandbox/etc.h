/* The texts of the files in /etc that tell a sandbox how to look up names. */
#ifndef CH_SANDBOX_ETC_H
#define CH_SANDBOX_ETC_H

#include "util/base.h"

#define ETC_NAME_SERVICES "passwd: files\ngroup: files\nhosts: files dns\n"

/* /etc/hosts and /etc/resolv.conf, for the caller to free. */
char *etc_hosts(bool online);
char *etc_resolver(bool online);

#endif
