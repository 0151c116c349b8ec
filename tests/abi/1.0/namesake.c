/* Has names that were free in 1.0, and that copilot_here has used since. */
#include <copilot_here/plugin.h>

static const char *text_of(const ch_host *host, const char *name)
{
    const ch_value *value = host->value(host, name);
    return value ? value->text : "";
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    ch_variable variable = {CH_ENTRY(ch_variable), .name = "ITS_OWN",
                            .value = host->keep(host, "%s %s %s", text_of(host, "banner.quiet"),
                                                text_of(host, "sandbox.idle_time"),
                                                text_of(host, "namesake.folder"))};
    return host->add(host, plan, &variable.entry, err);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "banner.quiet", .help = "a word"),
    CH_SETTING(.name = "sandbox.idle_time", .help = "another word"),
    CH_SETTING(.name = "namesake.folder", .help = "a third word"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--quiet", .argument = "WORD", .setting = "banner.quiet"),
    CH_OPTION(.name = "--in", .argument = "WORD", .setting = "namesake.folder"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 95, .name = "undo", .help = "for tests",
          .options = options, .settings = settings, .ops = &ops)
