/* A plan's folders on the host, and what every sandbox gets from them: a user and a home. */
#ifndef CH_CORE_PLACE_H
#define CH_CORE_PLACE_H

#include "util/base.h"

/* A plan with the entries that every sandbox has. Its folders are named but not made. `name` is
 * NULL unless the sandbox is a named one. */
int place_new_plan(const char *name, ch_plan **plan, ch_error *err);
int place_create(ch_plan *plan, ch_error *err);
/* Until this is called, a named sandbox's place has a fresh home for plugins to write to. */
int place_fill_lasting_home(ch_plan *plan, ch_error *err);
/* Gives a client's plan the place of the running sandbox, which has that ID. */
void place_join(ch_plan *plan, const char *id);
/* Does nothing if the folders were never made. */
void place_remove(ch_plan *plan);
void place_remove_all(void);
/* Clears away the runs whose lock is free. */
void place_clear_dead(void);
/* Whether a run of that named sandbox, which is stopped, could not be cleared away. */
bool place_has_dead_run(const char *name);

#endif
