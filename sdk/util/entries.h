/* Shortcuts for the most used entries of a plan, and for reading settings. */
#ifndef CH_UTIL_ENTRIES_H
#define CH_UTIL_ENTRIES_H

#include "util/base.h"

/* CH_ADD(host, plan, err, ch_note, .text = "hello") */
#define CH_ADD(host, plan, err, type, ...)                                                         \
    (host)->add((host), (plan), &(type){CH_ENTRY(type), __VA_ARGS__}.entry, (err))

/* For CH_ADD: the entry comes from this ch_value. */
#define CH_FROM(value) .entry.layer = (value)->layer, .entry.origin = (value)->origin

int ch_add_variable(const ch_host *host, ch_plan *plan, const char *name, const char *value,
                    ch_error *err);
ch_network_mode ch_network_of(const ch_host *host, const ch_plan *plan);
/* The image that the plan will run in, or NULL if it has none or the runtime takes no images. */
const ch_image *ch_image_of(const ch_host *host, const ch_plan *plan);
/* The deepest mount that holds a path of the sandbox, or NULL. */
const ch_mount *ch_mount_holding(const ch_host *host, const ch_plan *plan, const char *path);

/* The winning value's text or NULL, and whether a boolean is on. */
const char *ch_setting_text(const ch_host *host, const char *name);
bool ch_setting_on(const ch_host *host, const char *name);

#endif
