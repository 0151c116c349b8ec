/* A command: --count-writable builds the plan without running it, and counts the writable
 * mounts. */
#include <copilot_here/util/base.h>

static int count(const ch_host *host, CH_UNUSED const ch_option *option,
                 CH_UNUSED const char *argument, ch_error *err)
{
    ch_plan *plan;
    if (host->build_plan(host, &plan, err) < 0)
        return -1;
    unsigned writable = 0;
    CH_EACH (ch_mount, mount, host, plan)
        writable += mount->access == CH_ACCESS_READ_WRITE;
    printf("%u\n", writable);
    return 0;
}

static const ch_option options[] = {
    CH_OPTION(.name = "--count-writable", .action = CH_ACTION_RUN, .run = count,
              .help = "count the mounts that a run here could write"),
    {0},
};

CH_PLUGIN(.kind = CH_KIND_COMMAND, .name = "writable", .help = "counts writable mounts",
          .options = options)
