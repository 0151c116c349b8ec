#include "names.h"

#include "util/text.h"

struct list name_clashes;

/* Every name that release 1.0 had, each as "KIND NAME". */
static const char *const released[] = {
#include "names_1_0.inc"
    NULL};

bool names_is_new(const char *kind, const char *name)
{
    CH_EACH_STRING (line, released) {
        const char *rest = ch_skip_prefix(line, kind);
        if (rest && ch_equal(rest + 1, name))
            return false;
    }
    return true;
}

const char *names_rename_ours(const char *kind, const char *name, const struct plugin *older_plugin)
{
    const char *bare = name + strspn(name, "-");
    struct name_clash *clash = keep_alloc(sizeof *clash);
    *clash = (struct name_clash){kind, keep_copy(name),
                                 keep("%s" NAMES_PREFIX "%s", bare == name ? "" : "--", bare),
                                 older_plugin};
    list_add(&name_clashes, clash);
    return clash->new_name;
}

const char *names_resolve(const struct plugin *plugin, const char *name)
{
    EACH (const struct name_clash, clash, &name_clashes)
        if (!plugin_has_older_abi(plugin) && ch_equal(clash->name, name))
            return clash->new_name;
    return name;
}
