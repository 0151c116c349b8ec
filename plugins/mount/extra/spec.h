/* A mount as the user writes it: HOST[:CONTAINER][:ro|:rw], or PATTERN:deny. */
#ifndef CH_EXTRA_SPEC_H
#define CH_EXTRA_SPEC_H

#include "util/base.h"

enum {
    SPEC_LENGTH_LIMIT = 4096,
    SPEC_COUNT_LIMIT = 1000, /* in one file */
};

/* Start it as {0}. */
typedef struct mount_spec {
    char *host;   /* as written */
    char *target; /* absolute and normalised, or NULL for the usual place */
    ch_access access;
} mount_spec;

#define AUTO_SPEC CH_CLEANUP(spec_free)

/* `access` is the default, which a suffix such as :rw overrides. */
int spec_parse(const char *text, ch_access access, mount_spec *spec, ch_error *err);
/* Returns the spec as a line for mounts.conf. */
char *spec_format(const mount_spec *spec);
const char *spec_access_name(ch_access access);
void spec_free(mount_spec *spec);

/* Called for each line of a file. `spec` is NULL for a blank line or a comment. */
typedef int spec_handler(void *data, const mount_spec *spec, const char *line, const char *origin,
                         ch_error *err);
int spec_each_line(const ch_source *source, spec_handler *handler, void *data, ch_error *err);

#endif
