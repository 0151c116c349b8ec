/* Finding, checking and loading plugins. */
#ifndef CH_CORE_LOADER_H
#define CH_CORE_LOADER_H

#include "abi.h"
#include "base/keep.h"

/* The tables are our own copies, at the sizes that we know, so every field can be read. */
struct plugin {
    ch_host host; /* first, so that plugin_of() is a cast */
    ch_plugin *info;
    const ch_ops *ops;
    ch_runtime_ops *runtime;
    const char *path;     /* NULL for the core's own tables */
    bool probed;          /* a runtime's `probe` has been called */
    const char *unusable; /* why a runtime does not work here */
};

/* The core's own entry, and then the plugins in the order in which they are called. */
extern struct list plugins;
/* A message for each plugin that could not be loaded. */
extern struct list plugin_problems;

#define EACH_PLUGIN(item) EACH (struct plugin, item, &plugins)

static inline struct plugin *plugin_of(const ch_host *host)
{
    return (struct plugin *)host;
}

/* The minor version of the ABI that the plugin was built for. */
static inline unsigned abi_minor_of(const ch_host *host)
{
    return plugin_of(host)->info->abi_minor;
}

void loader_load_all(const ch_plugin *core);
void loader_release_all(void);
struct plugin *loader_find(ch_kind kind, const char *name);
const char *loader_kind_name(ch_kind kind);

#endif
