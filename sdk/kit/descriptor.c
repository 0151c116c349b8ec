/* Checks a plugin's descriptor, its ch_plugin, for mistakes that the loader accepts but that would
 * affect users, such as a flag with no help text. */
#include "kit.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_ROW(type, row, table)                                                                 \
    for (const type *row = (table); row && row->size;                                              \
         row = (const type *)(const void *)((const char *)row + row->size))
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_blank(const char *text)
{
    return !text || !*text;
}

static const char *fault_in_help(const ch_host *host, const ch_plugin *plugin)
{
    EACH_ROW (ch_option, option, plugin->options)
        if (is_blank(option->help))
            return host->keep(host, "the option %s has no help", option->name);
    EACH_ROW (ch_setting, setting, plugin->settings)
        if (is_blank(setting->help) && !(setting->flags & CH_SETTING_ONLY_FLAG))
            return host->keep(host, "the setting %s has no help", setting->name);
    return is_blank(plugin->help) ? "the plugin has no help" : NULL;
}

static const char *fault_in_settings(const ch_host *host, const ch_plugin *plugin)
{
    EACH_ROW (ch_setting, setting, plugin->settings) {
        bool conditional = setting->flags & (CH_SETTING_GRANT_IF_ON | CH_SETTING_GRANT_IF_OFF);
        if ((conditional || setting->harmless) && !setting->grant)
            return host->keep(host, "%s says when it is a grant, but has no `grant`",
                              setting->name);
        if ((setting->type == CH_CHOICE) != (ch_list_count(setting->choices) > 0))
            return host->keep(host, "%s needs both CH_CHOICE and `choices`, or neither",
                              setting->name);
        if (strpbrk(setting->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            return host->keep(host, "%s has a capital letter, so no file can set it",
                              setting->name);
    }
    return NULL;
}

static const char *fault_in_kind(const ch_plugin *plugin)
{
    const ch_ops *ops = plugin->ops;
    if (plugin->kind != CH_KIND_RUNTIME && plugin->runtime->launch)
        return "it has a runtime's operations, but is no runtime";
    if (plugin->kind == CH_KIND_AGENT && !ops->declare)
        return "an agent's plugin must declare its agents in `declare`";
    bool steps = ops->contribute || ops->adjust || ops->prefetch || ops->prepare || ops->start ||
                 ops->attach || ops->stop;
    if (plugin->kind == CH_KIND_COMMAND && steps)
        return "a command plugin has no part in a run, so its steps would never be called";
    if (plugin->kind < CH_KIND_RUNTIME && !steps)
        return "it takes no step of a run, so it would never be called";
    return NULL;
}

/* Most plugins do nothing until a flag turns them on. Without such a flag, the kit's runs would
 * test very little of the plugin. */
static void warn_if_no_setting_is_given(const ch_host *host, const ch_plugin *plugin)
{
    if (plugin->kind != CH_KIND_MOUNT && plugin->kind != CH_KIND_POLICER)
        return;
    EACH_ROW (ch_setting, setting, plugin->settings)
        CH_EACH_VALUE (value, host, setting->name)
            if (value->layer != CH_LAYER_DEFAULT)
                return;
    if (plugin->settings && plugin->settings->size)
        host->finding(host, CH_LEVEL_WARNING,
                      "none of its settings is set, so these runs may not reach its code",
                      "install the plugin, and pass its flags beside --check-plugin");
}

int kit_check_descriptor(const ch_host *host, const ch_plugin *plugin)
{
    warn_if_no_setting_is_given(host, plugin);
    int faults =
        kit_report(host, "it has help for all that users see", fault_in_help(host, plugin));
    faults += kit_report(host, "its settings are consistent", fault_in_settings(host, plugin));
    return faults + kit_report(host, "its operations fit its kind", fault_in_kind(plugin));
}
