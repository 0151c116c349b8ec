/* A mount provider: --notes shows ~/notes to the agent, read-only. */
#include <copilot_here/util/entries.h>
#include <copilot_here/util/path.h>

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *wanted = host->value(host, "notes.mount");
    if (!wanted->number)
        return 0;
    CH_AUTO char *notes = ch_path_join(host->paths->home, "notes");
    return CH_ADD(host, plan, err, ch_mount, CH_FROM(wanted), .entry.role = CH_ROLE_EXTRA,
                  .source = notes, .target = "/notes", .access = CH_ACCESS_READ_ONLY);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "notes.mount", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_GRANT_IF_ON, .grant = "show your notes to the agent",
               .help = "mount ~/notes at /notes"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--notes", .setting = "notes.mount", .help = "mount ~/notes at /notes"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 60, .name = "notes", .help = "your notes",
          .options = options, .settings = settings, .ops = &ops)
