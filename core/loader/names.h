/*
 * Clashes between the names that a release adds and those of existing plugins. A plugin that was
 * built for an older ABI may already use a name that one of our plugins, options, settings or files
 * has now. That plugin keeps the name, and ours gets the prefix "bundled-". A clash with a name
 * that release 1.0 already had is still an error.
 */
#ifndef CH_CORE_NAMES_H
#define CH_CORE_NAMES_H

#include "loader.h"

#define NAMES_PREFIX "bundled-"

/* A name that a plugin of an older ABI keeps, and what ours is called instead. */
struct name_clash {
    const char *kind; /* "plugin", "option", "setting" or "file" */
    const char *name;
    const char *new_name;
    const struct plugin *older_plugin;
};

extern struct list name_clashes;

static inline bool plugin_has_older_abi(const struct plugin *plugin)
{
    return plugin->info->abi_minor < CH_ABI_MINOR;
}

/* Whether release 1.0 had no such name. */
bool names_is_new(const char *kind, const char *name);
/* Notes that the older plugin keeps the name, and gives ours its new one. */
const char *names_rename_ours(const char *kind, const char *name,
                              const struct plugin *older_plugin);
/* Gives the name under which this plugin's setting or file is declared: `name`, or the prefixed
 * name if a plugin of an older ABI has kept that one. */
const char *names_resolve(const struct plugin *plugin, const char *name);

#endif
