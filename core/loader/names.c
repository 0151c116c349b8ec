#include "names.h"

#include "util/text.h"

struct list yielded_names;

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

const char *names_yield(const char *kind, const char *name, const struct plugin *older_plugin)
{
    const char *bare = name + strspn(name, "-");
    struct yielded_name *yielded = keep_alloc(sizeof *yielded);
    *yielded = (struct yielded_name){kind, keep_copy(name),
                                     keep("%s" NAMES_PREFIX "%s", bare == name ? "" : "--", bare),
                                     older_plugin};
    list_add(&yielded_names, yielded);
    return yielded->new_name;
}

const char *names_resolve(const struct plugin *plugin, const char *name)
{
    EACH (const struct yielded_name, yielded, &yielded_names)
        if (!plugin_is_older(plugin) && ch_equal(yielded->name, name))
            return yielded->new_name;
    return name;
}
