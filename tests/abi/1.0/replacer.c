/* Starts from copies of the host's structs, which carry the host's sizes, as the header advises. */
#include <copilot_here/plugin.h>
#include <string.h>

static int declare(const ch_host *host, ch_error *err)
{
    const ch_option *known = NULL;
    while ((known = host->next_option(host, known)) && strcmp(known->name, "--runtime") != 0)
        continue;
    if (!known)
        return ch_fail(err, "there is no --runtime");
    ch_option copy = *known;
    copy.name = "--copied-runtime";
    return host->declare_option(host, &copy, err);
}

#define REPLACE_EACH(type)                                                                         \
    CH_EACH (type, old, host, plan) {                                                              \
        type copy = *old;                                                                          \
        copy.entry.origin = "replacer";                                                            \
        if (strcmp(old->entry.origin, "replacer") != 0 &&                                          \
            host->replace(host, plan, &old->entry, &copy.entry, err) < 0)                          \
            return -1;                                                                             \
    }

static int replace_mounts_and_gates(const ch_host *host, ch_plan *plan, ch_error *err)
{
    REPLACE_EACH(ch_mount)
    REPLACE_EACH(ch_gate)
    return 0;
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    REPLACE_EACH(ch_image)
    REPLACE_EACH(ch_rule)
    REPLACE_EACH(ch_secret)
    return replace_mounts_and_gates(host, plan, err);
}

static const ch_ops ops = {.size = sizeof ops, .declare = declare, .adjust = adjust};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 95, .name = "replacer", .help = "for tests",
          .ops = &ops)
