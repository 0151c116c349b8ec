/* A plan's folders on the host, and what every sandbox gets from them: a user and a home. */
#ifndef CH_CORE_PLACE_H
#define CH_CORE_PLACE_H

#include "util/base.h"

/* A plan with the entries that every sandbox has. Its folders are named but not made. */
int place_new_plan(ch_plan **plan, ch_error *err);
int place_create(ch_plan *plan, ch_error *err);
/* Does nothing if the folders were never made. */
void place_remove(ch_plan *plan);
void place_remove_all(void);
/* Clears away the runs whose lock is free. */
void place_clear_dead(void);

#endif
