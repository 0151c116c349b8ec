/* Just enough TOML to take one top-level table out of a file, and to write it back. */
#ifndef CH_COMMON_TOML_H
#define CH_COMMON_TOML_H

#include "util/strbuf.h"

#include <cJSON.h>

/* Adds the members of the table `name` to `table`, and the rest of the text to `rest`, as it is.
 * Numbers and dates become raw items. */
int toml_take_table(const char *text, const char *name, cJSON *table, ch_strbuf *rest,
                    ch_error *err);
/* Writes each member of `table` that is an object as [name.MEMBER]. */
void toml_write_table(const char *name, const cJSON *table, ch_strbuf *text);

#endif
