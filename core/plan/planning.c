#include "planning.h"

#include "base/ui.h"
#include "check.h"
#include "command_line/builtin.h"
#include "command_line/request.h"
#include "copy/copy.h"
#include "monitor/loop.h"
#include "place.h"
#include "plan.h"
#include "runtimes.h"
#include "settings/policy.h"
#include "settings/trust.h"
#include "util/strvec.h"

typedef int planning_step(const ch_host *host, ch_plan *plan, ch_error *err);

struct list active_plugins;
static size_t prefetched;

/* Calls the operation at `offset` in ch_ops on each active plugin, from the index `first` on. */
static int call_plugins(const char *name, size_t offset, size_t first, ch_plan *plan, ch_error *err)
{
    for (size_t i = first; i < active_plugins.count; i++) {
        const struct plugin *plugin = active_plugins.items[i];
        planning_step *step =
            *(planning_step *const *)(const void *)((const char *)plugin->ops + offset);
        if (offset == offsetof(ch_ops, prefetch))
            prefetched = i + 1;
        if (!step)
            continue;
        int64_t start = ch_now_ms();
        if (step(&plugin->host, plan, err) < 0)
            return -1;
        ui_say(CH_LEVEL_DEBUG, "%s: %s took %lld ms", plugin->info->name, name,
               (long long)(ch_now_ms() - start));
        if (loop_signal())
            return ch_fail(err, "interrupted");
    }
    return 0;
}

#define CALL_PLUGINS(step, first, plan, err)                                                       \
    call_plugins(#step, offsetof(ch_ops, step), first, plan, err)

static bool is_used_in_run(const struct plugin *plugin)
{
    switch (plugin->info->kind) {
    case CH_KIND_AGENT:
        return request.agent && ((const struct declared_agent *)request.agent)->owner == plugin;
    case CH_KIND_RUNTIME:
        return plugin == runtimes_chosen();
    default:
        return plugin->info->kind == CH_KIND_MOUNT || plugin->info->kind == CH_KIND_POLICER;
    }
}

/* The image comes first, as the choice of runtime depends on it. */
static int contribute(ch_plan *plan, ch_error *err)
{
    active_plugins.count = 0;
    EACH_PLUGIN (plugin)
        if (!plugin->path || plugin->info->kind == CH_KIND_IMAGE)
            list_add(&active_plugins, plugin);
    if (CALL_PLUGINS(contribute, 0, plan, err) < 0 || runtimes_choose(plan, err) < 0)
        return -1;
    if (!(runtimes_chosen()->runtime->can & CH_CAN_IMAGES))
        active_plugins.count = 1; /* drop the image plugins, and keep the core's own entry */
    size_t done = active_plugins.count;
    EACH_PLUGIN (plugin)
        if (is_used_in_run(plugin))
            list_add(&active_plugins, plugin);
    return CALL_PLUGINS(contribute, done, plan, err);
}

int planning_get_approval(ch_error *err)
{
    static bool approved;
    approved = approved || (builtin_check_setup(err) == 0 && trust_require(err) == 0);
    return approved ? 0 : -1;
}

static int add_entry_point(ch_plan *plan, ch_error *err)
{
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    const ch_command *old = PLAN_FIRST(ch_command, plan);
    if (!image || !old || !ch_list_count(image->entry_point))
        return 0;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, image->entry_point);
    ch_strvec_extend(&argv, old->argv);
    ch_command new = *old;
    new.argv = ch_strvec_list(&argv);
    return plan_add(builtin_host(), plan, &new.entry, err);
}

int planning_build(ch_plan **plan, ch_error *err)
{
    if (planning_get_approval(err) < 0)
        return -1;
    request_refresh();
    if (!request.agent && !request.exec)
        return ch_fail(err, "no agent plugin is installed; add one, or run a command with --exec");
    if (policy_check_request(&request, err) < 0 || place_new_plan(request.sandbox, plan, err) < 0 ||
        contribute(*plan, err) < 0 || CALL_PLUGINS(adjust, 0, *plan, err) < 0 ||
        add_entry_point(*plan, err) < 0 || check_plan(*plan, runtimes_chosen(), false, err) < 0)
        return -1;
    copy_choose_travel(*plan, runtimes_chosen());
    plan_sort_mounts(*plan);
    return policy_check_plan(*plan, &request, runtimes_chosen()->info, err);
}

int planning_prepare(ch_plan *plan, ch_error *err)
{
    return CALL_PLUGINS(prefetch, 0, plan, err) < 0 ? -1 : CALL_PLUGINS(prepare, 0, plan, err);
}

size_t planning_prefetched(void)
{
    return prefetched;
}
