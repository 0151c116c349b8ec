/* The parts of the environment plugin. Each *_add() runs in the `adjust` step and only changes the
 * plan or the state below. Each *_write() runs in `prepare`, and writes the files. */
#ifndef CH_ENVIRONMENT_H
#define CH_ENVIRONMENT_H

#include "util/strvec.h"

typedef struct environment {
    ch_strvec ca_files;      /* the user's CA files, if the sandbox is to trust them */
    const char *zone_source; /* the host's file for the time zone, */
    const char *zone_copy;   /* and where the sandbox's copy of it goes */
    ch_strvec home_paths;    /* settings files to write, relative to the sandbox's home, */
    ch_strvec home_texts;    /* and the text of each, which is empty if the host has none */
} environment;

int certificates_add(const ch_host *host, ch_plan *plan, ch_error *err);
int certificates_write(const ch_host *host, const ch_plan *plan, ch_error *err);

int mirrors_add(const ch_host *host, ch_plan *plan, ch_error *err);

/* Whether the user mounted something of their own at this path below the sandbox's home. */
bool home_is_mounted_at(const ch_host *host, const ch_plan *plan, const char *relative);
/* Queues a file for the sandbox's home. It gets a first line that starts with #, so its format must
 * allow such comments. An empty `text` creates no file, but empties one that we wrote earlier. */
void home_files_add(const ch_host *host, const char *relative, const char *text);
int home_files_write(const ch_host *host, const ch_plan *plan, ch_error *err);

int time_zone_add(const ch_host *host, ch_plan *plan, ch_error *err);
int time_zone_write(const ch_host *host, ch_error *err);

#endif
