/*
 * Copies of the mounts, for a runtime that cannot bind them. Each function does nothing for a
 * sandbox whose mounts are bound.
 */
#ifndef CH_CORE_COPY_H
#define CH_CORE_COPY_H

#include "loader/loader.h"

/* ---- mounts.c ---- */

/* Sets each mount's `travel`: whether it is only copied in, or also copied back. */
void copy_choose_travel(ch_plan *plan, const struct plugin *runtime);
/* For the main plan, not a side plan: refuses what cannot work with copies, and adds notes to the
 * banner. */
int copy_check_plan(ch_plan *plan, const struct plugin *runtime, ch_error *err);
/* Sets `in_volume` for each mount of a frozen plan, and writes the list of trees for copy-files
 * into the folder `records` (see records.h). */
int copy_write_trees(ch_plan *plan, const char *records, ch_error *err);

/* ---- volume.c ---- */

/* Has the runtime make a volume, and fills it. The plan is frozen and not yet launched. */
int copy_begin(ch_plan *plan, const struct plugin *runtime, const char *architecture,
               ch_error *err);
/* Sends a running sandbox what has changed in its private copies. Any process may call it. */
int copy_update(const ch_place *place, ch_error *err);
/* Brings a running sandbox's changes to the sources of its mounts. */
int copy_fetch(const ch_place *place, ch_error *err);
/* Once the sandbox has ended: fetches its changes, and then has the volume removed. */
int copy_end(const ch_place *place, ch_error *err);
/* Whether the place still has an open volume. If so, its folder must not be removed. */
bool copy_is_open(const ch_place *place);
/* Whether the volume may hold changes that have not been fetched to the host. */
bool copy_has_uncollected(const ch_place *place);
/* As copy_end(), for a run that was killed or lost its connection. */
int copy_recover(const ch_place *dead, ch_error *err);
/* Handles the option --fetch-changes. */
int copy_fetch_command(const ch_host *host, const ch_option *option, const char *argument,
                       ch_error *err);

#endif
