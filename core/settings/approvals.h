/* What the user has approved, kept in the state folder, out of every sandbox's reach. */
#ifndef CH_CORE_APPROVALS_H
#define CH_CORE_APPROVALS_H

#include "effects.h"
#include "sources.h"

/* What the file in this folder did when it was last accepted. Empty if it never was. */
int approvals_read(const struct source *source, ch_effects *known, ch_error *err);
int approvals_write(const struct source *source, const ch_effects *accepted, ch_error *err);
/* The same file's records in the repository's other work trees, as ch_effects. */
void approvals_of_siblings(const struct source *source, struct list *records);

/* `*value` is NULL if none is stored. */
int approvals_read_pin(const ch_pin *pin, const char **value, ch_error *err);
int approvals_write_pin(const ch_pin *pin, ch_error *err);

#endif
