/* The commands that list, follow, stop and remove named sandboxes. They work from any folder. */
#ifndef CH_CORE_SANDBOXES_H
#define CH_CORE_SANDBOXES_H

#include "util/options.h"

ch_command_function sandboxes_list, sandboxes_stop, sandboxes_remove, sandboxes_attach,
    sandboxes_print_log;

/* Fails unless the name is valid and such a sandbox exists. */
int sandboxes_check_exists(const char *name, ch_error *err);
/* For completion. */
const char *const *sandboxes_names(const ch_host *host);
/* For --uninstall: a sandbox that runs, or with `purge` any that exists, is in the way. */
int sandboxes_can_uninstall(const ch_host *host, bool purge, ch_error *err);

#endif
