/*
 * Names that a release adds. A plugin that was built for an older release may already use one. It
 * keeps it, and ours is then known with "bundled-" before it. A name that the older release had
 * itself is still an error, as it was then.
 */
#ifndef CH_CORE_NAMES_H
#define CH_CORE_NAMES_H

#include "loader.h"

#define NAMES_PREFIX "bundled-"

/* A name that one of ours has given up. */
struct yielded_name {
    const char *kind; /* "plugin", "option", "setting" or "file" */
    const char *name;
    const char *new_name;
    const struct plugin *older_plugin;
};

extern struct list yielded_names;

static inline bool plugin_is_older(const struct plugin *plugin)
{
    return plugin->info->abi_minor < CH_ABI_MINOR;
}

/* Whether release 1.0 had no such name. */
bool names_is_new(const char *kind, const char *name);
/* Notes that the older plugin keeps the name, and gives ours its new one. */
const char *names_yield(const char *kind, const char *name, const struct plugin *older_plugin);
/* What the plugin means by the name of a setting or a file. */
const char *names_resolve(const struct plugin *plugin, const char *name);

#endif
