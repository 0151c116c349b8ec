#include "tables.h"

#include "names.h"
#include "util/strvec.h"
#include "util/text.h"

#include <fnmatch.h>

struct list declared_options, declared_settings, declared_files, declared_agents;

/* Visits the rows of a plugin's table. A row's length depends on the ABI version that the plugin
 * was built for. Each row starts with its `size`, which is 0 in the last. */
#define EACH_ROW(row, type, minor, table)                                                          \
    for (const uint32_t *row = (const void *)(table); (row) && *(row);                             \
         (row) += abi_length(ABI_##type, minor, row) / sizeof *(row))

const struct declared_option *tables_option(const char *spelling)
{
    EACH (const struct declared_option, known, &declared_options)
        if (ch_equal(known->option.name, spelling) || ch_list_has(known->option.aliases, spelling))
            return known;
    return NULL;
}

const struct declared_setting *tables_setting(const char *name)
{
    EACH (const struct declared_setting, known, &declared_settings) {
        const char *declared = known->setting.name;
        if (strchr(declared, '*') ? fnmatch(declared, name, 0) == 0 : ch_equal(declared, name))
            return known;
    }
    return NULL;
}

const struct declared_file *tables_file(const char *name)
{
    EACH (const struct declared_file, known, &declared_files)
        if (ch_equal(known->file.name, name))
            return known;
    return NULL;
}

const struct declared_agent *tables_agent(const char *name)
{
    EACH (const struct declared_agent, known, &declared_agents)
        if (ch_equal_any_case(known->agent.name, name) ||
            ch_list_has_any_case(known->agent.aliases, name))
            return known;
    return NULL;
}

const char *tables_network_options(void)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    EACH (const ch_option, option, &declared_options)
        if (option->flags & CH_OPTION_LIMITS_NETWORK)
            ch_strvec_push(&names, option->name);
    ch_strvec_sort(&names);
    return keep_own(ch_list_join(ch_strvec_list(&names), " or "));
}

static int check_spelling(const char *spelling, ch_error *err)
{
    if (!spelling || spelling[0] != '-' || !spelling[1] || ch_equal(spelling, "--") ||
        spelling[strspn(spelling, "-?._0123456789abcdefghijklmnopqrstuvwxyz"
                                  "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return ch_fail(err, "\"%s\" cannot be an option's name", spelling ? spelling : "");
    const struct declared_option *same_name = tables_option(spelling);
    if (same_name)
        return ch_fail(err, "the option %s already belongs to %s", spelling,
                       same_name->owner->info->name);
    return 0;
}

static void rename_spelling(ch_option *option, const char *spelling,
                            const struct plugin *older_plugin)
{
    const char *new_name = names_rename_ours("option", spelling, older_plugin);
    option->name = ch_equal(option->name, spelling) ? new_name : option->name;
    const char **aliases = (const char **)keep_list(option->aliases);
    for (const char **alias = aliases; *alias; alias++)
        *alias = ch_equal(*alias, spelling) ? new_name : *alias;
    option->aliases = aliases;
}

/* If a plugin of an older ABI uses the same spelling as a new option of ours, renames ours. */
static void resolve_spelling_clash(struct declared_option *added, const char *spelling)
{
    struct declared_option *same_name =
        spelling ? (struct declared_option *)tables_option(spelling) : NULL;
    if (!same_name ||
        plugin_has_older_abi(same_name->owner) == plugin_has_older_abi(added->owner) ||
        !names_is_new("option", spelling))
        return;
    if (plugin_has_older_abi(same_name->owner))
        rename_spelling(&added->option, spelling, same_name->owner);
    else
        rename_spelling(&same_name->option, spelling, added->owner);
}

int tables_add_option(const ch_host *host, const ch_option *option, ch_error *err)
{
    struct declared_option *added = keep_alloc(sizeof *added);
    ch_option *copy = &added->option;
    *copy = *ABI_COPY(ch_option, abi_minor_of(host), option);
    added->owner = plugin_of(host);
    copy->setting = names_resolve(added->owner, copy->setting);
    const struct declared_option *same_name = copy->name ? tables_option(copy->name) : NULL;
    if (same_name && same_name->owner != added->owner && copy->setting &&
        ch_equal(same_name->option.setting, copy->setting) &&
        ch_equal(same_name->option.help, copy->help))
        return 0;
    resolve_spelling_clash(added, copy->name);
    CH_EACH_STRING (alias, copy->aliases)
        resolve_spelling_clash(added, alias);
    if (check_spelling(copy->name, err) < 0)
        return -1;
    CH_EACH_STRING (alias, copy->aliases)
        if (check_spelling(alias, err) < 0)
            return -1;
    if (copy->action == CH_ACTION_RUN ? !copy->run
                                      : !copy->setting || !tables_setting(copy->setting))
        return ch_fail(err, "the option %s has neither a command nor a declared setting",
                       copy->name);
    const char **texts[] = {&copy->name,    &copy->argument, &copy->group,    &copy->help,
                            &copy->setting, &copy->value,    &copy->only_with};
    for (size_t i = 0; i < CH_COUNT(texts); i++)
        *texts[i] = keep_copy(*texts[i]);
    copy->aliases = keep_list(copy->aliases);
    copy->group = copy->group ? copy->group : added->owner->info->name;
    copy->help = copy->help ? copy->help : "";
    list_add(&declared_options, added);
    return 0;
}

int tables_add_agent(const ch_host *host, const ch_agent *agent, ch_error *err)
{
    struct declared_agent *added = keep_alloc(sizeof *added);
    ch_agent *copy = &added->agent;
    *copy = *ABI_COPY(ch_agent, abi_minor_of(host), agent);
    added->owner = plugin_of(host);
    if (added->owner->info->kind != CH_KIND_AGENT || !copy->name || !*copy->name)
        return ch_fail(err, "an agent needs a name, and a plugin of the agent kind");
    if (tables_agent(copy->name))
        return ch_fail(err, "there is already an agent named \"%s\"", copy->name);
    copy->name = keep_copy(copy->name);
    copy->plugin = added->owner->info->name;
    copy->help = keep_copy(copy->help ? copy->help : "");
    const char *const **lists[] = {
        &copy->aliases,        &copy->invocations, &copy->subcommands,
        &copy->plain_flags,    &copy->value_flags, &copy->optional_flags,
        &copy->variadic_flags, &copy->yolo_flags,  &copy->yolo_variables};
    for (size_t i = 0; i < CH_COUNT(lists); i++)
        *lists[i] = keep_list(*lists[i]);
    list_add(&declared_agents, added);
    return 0;
}

static int add_file(struct plugin *owner, const ch_file *file, const struct declared_setting *only,
                    ch_error *err)
{
    if (!file->name || strchr(file->name, '/') || tables_file(file->name))
        return ch_fail(err, "a settings file needs a plain name of its own");
    struct declared_file *added = keep_alloc(sizeof *added);
    *added = (struct declared_file){*file, owner, only};
    list_add(&declared_files, added);
    return 0;
}

static int add_setting(struct plugin *owner, ch_setting *setting, ch_error *err)
{
    setting->name = names_resolve(owner, setting->name);
    setting->file = names_resolve(owner, setting->file);
    if (!setting->name || !strchr(setting->name, '.'))
        return ch_fail(err, "a setting's name must be \"section.key\"");
    const struct declared_setting *same_name = tables_setting(setting->name);
    if (same_name && ch_equal(same_name->setting.help, setting->help))
        return 0;
    if (same_name)
        return ch_fail(err, "the setting %s already belongs to %s", setting->name,
                       same_name->owner->info->name);
    struct declared_setting *added = keep_alloc(sizeof *added);
    *added = (struct declared_setting){*setting, owner};
    list_add(&declared_settings, added);
    if (!setting->file)
        return 0;
    uint32_t flags = setting->flags & CH_SETTING_PROTECTS ? CH_FILE_INHERITED : 0;
    return add_file(owner, &(ch_file){.name = setting->file, .flags = flags}, added, err);
}

/* Adds "setting NAME" and "file NAME" for all that the plugin declares. */
static void list_names(const struct plugin *plugin, ch_strvec *names)
{
    unsigned minor = plugin->info->abi_minor;
    EACH_ROW (row, ch_setting, minor, plugin->info->settings) {
        const ch_setting *setting = ABI_COPY(ch_setting, minor, row);
        if (setting->name)
            ch_strvec_pushf(names, "setting %s", setting->name);
        if (setting->file)
            ch_strvec_pushf(names, "file %s", setting->file);
    }
    EACH_ROW (row, ch_file, minor, plugin->info->files) {
        const ch_file *file = ABI_COPY(ch_file, minor, row);
        if (file->name)
            ch_strvec_pushf(names, "file %s", file->name);
    }
}

void tables_reserve_names(const struct plugin *older, const struct list *others)
{
    CH_AUTO_STRVEC ch_strvec theirs = {0};
    CH_AUTO_STRVEC ch_strvec ours = {0};
    list_names(older, &theirs);
    EACH (const struct plugin, other, others)
        if (!plugin_has_older_abi(other))
            list_names(other, &ours);
    CH_EACH_STRING (line, ch_strvec_list(&theirs)) {
        const char *kind = ch_skip_prefix(line, "file") ? "file" : "setting";
        const char *name = line + strlen(kind) + 1;
        if (ch_list_has(ch_strvec_list(&ours), line) && names_is_new(kind, name))
            (void)names_rename_ours(kind, name, older);
    }
}

int tables_add_plugin(struct plugin *plugin, ch_error *err)
{
    unsigned minor = plugin->info->abi_minor;
    EACH_ROW (row, ch_setting, minor, plugin->info->settings)
        if (add_setting(plugin, ABI_COPY(ch_setting, minor, row), err) < 0)
            return -1;
    EACH_ROW (row, ch_file, minor, plugin->info->files) {
        ch_file *file = ABI_COPY(ch_file, minor, row);
        file->name = names_resolve(plugin, file->name);
        if (plugin->path && !file->describe)
            return ch_fail(err, "a settings file needs a describe operation");
        if (add_file(plugin, file, NULL, err) < 0)
            return -1;
    }
    EACH_ROW (row, ch_option, minor, plugin->info->options)
        if (tables_add_option(&plugin->host, (const void *)row, err) < 0)
            return -1;
    return 0;
}
