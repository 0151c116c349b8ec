#include "loader.h"

#include "base/paths.h"
#include "host.h"
#include "names.h"
#include "settings/policy.h"
#include "tables.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <dlfcn.h>
#include <ltdl.h>

/* Which kind of folder a plugin was found in. */
enum folder {
    BUNDLED,
    USERS,  /* in ~/.local/lib */
    LISTED, /* in COPILOT_HERE_PLUGIN_PATH */
};

struct list plugins;
struct list plugin_problems;

static const char *const kind_names[] = {"image",   "agent",   "mount",
                                         "policer", "runtime", "command"};

const char *loader_kind_name(ch_kind kind)
{
    return kind_names[kind];
}

struct plugin *loader_find(ch_kind kind, const char *name)
{
    EACH_PLUGIN (plugin)
        if (plugin->path && plugin->info->kind == kind &&
            ch_equal_any_case(plugin->info->name, name))
            return plugin;
    return NULL;
}

static int check_version(const ch_plugin *info, ch_error *err)
{
    if (!info || info->size < offsetof(ch_plugin, state_size))
        return ch_fail(err, "its descriptor is missing or cut short; define it with CH_PLUGIN");
    bool newer = info->abi_major > CH_ABI_MAJOR ||
                 (info->abi_major == CH_ABI_MAJOR && info->abi_minor > CH_ABI_MINOR);
    if (!newer && info->abi_major == CH_ABI_MAJOR)
        return 0;
    return ch_fail(err, "it was built for plugin ABI %u.%u, and this copilot_here has %d.%d; %s",
                   info->abi_major, info->abi_minor, CH_ABI_MAJOR, CH_ABI_MINOR,
                   newer ? "it needs a newer copilot_here" : "it must be rebuilt");
}

static int check_descriptor(const struct plugin *plugin, ch_error *err)
{
    const ch_plugin *info = plugin->info;
    if ((size_t)info->kind >= CH_COUNT(kind_names))
        return ch_fail(err, "its kind, %u, is unknown", (unsigned)info->kind);
    if (!info->name || !*info->name ||
        info->name[strspn(info->name, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return ch_fail(err, "its name must be of small letters, digits, - and _");
    if ((info->ops && !info->ops->size) || (info->runtime && !info->runtime->size))
        return ch_fail(err, "a table of its operations has no size");
    if (info->kind == CH_KIND_RUNTIME && (!plugin->runtime->probe || !plugin->runtime->launch))
        return ch_fail(err, "a runtime needs the operations probe and launch");
    return 0;
}

/* Handles two plugins of the same kind and name. One on COPILOT_HERE_PLUGIN_PATH replaces an
 * installed one, so that authors can try their builds. names.h describes the other allowed case. */
static int resolve_name_clash(struct plugin *plugin, enum folder folder, ch_error *err)
{
    const ch_plugin *info = plugin->info;
    struct plugin *same_name = loader_find(info->kind, info->name);
    if (same_name && plugin_has_older_abi(same_name) != plugin_has_older_abi(plugin) &&
        names_is_new("plugin", info->name)) {
        struct plugin *newer = plugin_has_older_abi(same_name) ? plugin : same_name;
        newer->info->name =
            names_rename_ours("plugin", newer->info->name, newer == same_name ? plugin : same_name);
        return 0;
    }
    if (same_name && folder != LISTED)
        return ch_fail(err, "%s is already the %s \"%s\"", same_name->path, kind_names[info->kind],
                       info->name);
    list_remove(&plugins, same_name);
    return 0;
}

static bool goes_before(const ch_plugin *left, const ch_plugin *right)
{
    return left->kind != right->kind ? left->kind < right->kind : left->order < right->order;
}

static int add_plugin(const ch_plugin *info, const char *path, enum folder folder, ch_error *err)
{
    if (check_version(info, err) < 0)
        return -1;
    struct plugin *plugin = keep_alloc(sizeof *plugin);
    plugin->info = ABI_COPY(ch_plugin, info->abi_minor, info);
    plugin->ops = ABI_COPY(ch_ops, info->abi_minor, plugin->info->ops);
    plugin->runtime = ABI_COPY(ch_runtime_ops, info->abi_minor, plugin->info->runtime);
    plugin->path = path;
    if (check_descriptor(plugin, err) < 0 || resolve_name_clash(plugin, folder, err) < 0)
        return -1;
    plugin->info->ops = plugin->ops;
    plugin->info->runtime = plugin->runtime;
    if (plugin->runtime->can & CH_CAN_IMAGES)
        plugin->runtime->can |= CH_NEEDS_IMAGE | CH_IS_ENGINE;
    if (plugin->runtime->can & CH_NEEDS_IMAGE)
        plugin->runtime->can |= CH_CAN_RUN_IMAGE;
    plugin->host = host_table;
    plugin->host.state = keep_alloc(plugin->info->state_size);
    /* Keep the list sorted. The core's own entry stays at index 0. */
    size_t at = plugins.count;
    while (at > 1 && goes_before(plugin->info, ((struct plugin *)plugins.items[at - 1])->info))
        at--;
    list_insert(&plugins, at, plugin);
    return 0;
}

static int load(const char *path, enum folder folder, ch_error *err)
{
    bool bundled = folder == BUNDLED;
    CH_AUTO char *real = bundled ? NULL : ch_path_resolve(path);
    if (!bundled && policy_check_user_plugin(err) < 0)
        return -1;
    if (!bundled && (paths_in_project(real) || paths_in_project(path)))
        return ch_fail(err, "it lies in the project, where a sandbox could change it; "
                            "install it elsewhere");
    /* libltdl binds lazily, so a missing symbol would end the program in the middle of a run, and
     * it says "file not found" whatever went wrong. So dlopen() is called first, to bind every
     * symbol and to get the real error. */
    if (!dlopen(path, RTLD_NOW | RTLD_LOCAL))
        return ch_fail(err, "it cannot be loaded (%s)", dlerror());
    lt_dlhandle handle = lt_dlopen(path);
    if (!handle)
        return ch_fail(err, "it cannot be loaded (%s)", lt_dlerror());
    const ch_plugin *(*entry)(void);
    void *symbol = lt_dlsym(handle, "ch_plugin_entry");
    if (!symbol)
        return ch_fail(err, "it is not a copilot_here plugin, as it has no ch_plugin_entry");
    memcpy(&entry, &symbol, sizeof entry);
    return add_plugin(entry(), path, folder, err);
}

static void note_problem(const char *path, const ch_error *err)
{
    list_add(&plugin_problems,
             keep("the plugin %s: %s\nFix that, or remove the file.", path, err->message));
}

static void load_folder(const char *folder, enum folder kind)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error err;
    if (ch_list_folder(folder, &names, &err) < 0)
        list_add(&plugin_problems, keep_copy(err.message));
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        const char *path = keep("%s/%s", folder, name);
        if (ch_has_suffix(name, ".so") && load(path, kind, &err) < 0)
            note_problem(path, &err);
    }
}

void loader_load_all(const ch_plugin *core)
{
    ch_error err;
    if (add_plugin(core, NULL, BUNDLED, &err) < 0 || lt_dlinit() != 0)
        abort();
    CH_EACH_STRING (folder, paths.plugins)
        load_folder(folder, folder == paths.plugins[0]                ? BUNDLED
                            : ch_equal(folder, paths_users_plugins()) ? USERS
                                                                      : LISTED);
    if (plugins.count == 1 && !plugin_problems.count)
        list_add(&plugin_problems,
                 keep("there are no plugins in %s; install copilot_here again", paths.plugins[0]));
    EACH_PLUGIN (plugin)
        if (plugin_has_older_abi(plugin))
            tables_reserve_names(plugin, &plugins);
    EACH_PLUGIN (plugin)
        if (tables_add_plugin(plugin, &err) < 0)
            note_problem(plugin->path, &err);
    /* A fault here is in a data file that the message names, and not in the plugin. */
    EACH_PLUGIN (plugin)
        if (plugin->ops->declare && plugin->ops->declare(&plugin->host, &err) < 0)
            list_add(&plugin_problems, keep_copy(err.message));
}

void loader_release_all(void)
{
    for (size_t i = plugins.count; i-- > 0;) {
        const struct plugin *plugin = plugins.items[i];
        if (plugin->ops->release)
            plugin->ops->release(&plugin->host);
    }
}
