/* Turns a plan into bwrap's command line, and the files that it reads. */
#ifndef CH_BWRAP_COMMAND_H
#define CH_BWRAP_COMMAND_H

#include "common/image/store.h"
#include "common/sandbox/system.h"
#include "util/strbuf.h"

/* Adds all that comes between "bwrap" and the guest's own words. Mounts that are left for the
 * program `remount` to make are listed in `nested`. */
void command_add_arguments(const ch_host *host, const ch_plan *plan, const struct system *system,
                           ch_strvec *argv, ch_strbuf *nested);
/* The same for a plan with an image. */
int command_add_image_arguments(const ch_host *host, const ch_plan *plan, const stored_image *image,
                                ch_strvec *argv, ch_strbuf *nested, ch_error *err);

/* Each gives a descriptor to read one of the sandbox's files from, or -1 and errno. */
int command_open_hosts(bool online);
int command_open_resolver(bool online);
int command_open_name_services(void);

#endif
