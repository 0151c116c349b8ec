/* Hides paths in every mount, and keeps files hidden or read-only while the sandbox runs. */
#include "mount/guard/guard.h"

/* A real run searches for the paths later, in `prepare`, when no mount is pending and slow work
 * such as a pull has started. A dry run never gets there, so it searches here. */
static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_EACH (ch_hide, hide, host, plan)
        host->claim(plan, &hide->entry);
    return host->request->dry_run ? hide_expand(host, plan, err) : 0;
}

/* An earlier run may have failed to clear its skip-worktree marks, as when the disk was full. */
static int prefetch(const ch_host *host, CH_UNUSED ch_plan *plan, ch_error *err)
{
    if (tracked_unmark(host, err) < 0)
        host->say(host, CH_LEVEL_WARNING, "%s", err->message);
    return 0;
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (history_warn(host, plan, err) < 0)
        return -1;
    return hide_expand(host, plan, err) < 0 ? -1 : tracked_mark(host, plan, err);
}

static int stop(const ch_host *host, CH_UNUSED const ch_plan *plan, ch_error *err)
{
    watcher_stop(host);
    return ((guard_state *)host->state)->record_count ? tracked_unmark(host, err) : 0;
}

static int recover(const ch_host *host, CH_UNUSED const ch_place *dead, ch_error *err)
{
    return tracked_unmark(host, err);
}

static void release(const ch_host *host)
{
    ch_strvec_free(&((guard_state *)host->state)->hidden);
}

static const ch_ops ops = {
    .size = sizeof ops,
    .adjust = adjust,
    .prefetch = prefetch,
    .prepare = prepare,
    .start = watcher_start,
    .attach = watcher_attach,
    .stop = stop,
    .release = release,
    .recover = recover,
};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 90, .name = "guard",
          .help = "hides paths, and keeps hidden and read-only files covered",
          .state_size = sizeof(guard_state), .ops = &ops)
