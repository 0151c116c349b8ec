/* Mounts the current folder read-write, and starts the command there. */
#include "util/entries.h"

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const char *target = host->sandbox_path(host, host->paths->current);
    if (CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_WORKSPACE,
               .source = host->paths->current, .target = target,
               .access = CH_ACCESS_READ_WRITE) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_workdir, .path = target);
}

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 10, .name = "workspace",
          .help = "the current folder, read-write", .ops = &ops)
