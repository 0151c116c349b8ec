/* Turns a plan into bwrap's command line, and the files that it reads. */
#ifndef CH_BWRAP_COMMAND_H
#define CH_BWRAP_COMMAND_H

#include "system.h"

/* Adds all that comes between "bwrap" and the guest's own words. */
void command_add_arguments(const ch_host *host, const ch_plan *plan, const struct system *system,
                           ch_strvec *argv);
/* The whole of the sandbox's environment, before the guest adds the plan's. */
void command_add_environment(const struct system *system, ch_strvec *env);

/* Each gives a descriptor to read one of the sandbox's files from, or -1 and errno. */
int command_open_hosts(bool online);
int command_open_resolver(bool online);
int command_open_name_services(void);

#endif
