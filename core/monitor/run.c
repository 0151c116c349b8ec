#include "run.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/builtin.h"
#include "command_line/request.h"
#include "loop.h"
#include "plan/check.h"
#include "plan/place.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "plan/session.h"
#include "sandbox.h"
#include "settings/policy.h"
#include "settings/settings.h"
#include "settings/trust.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

typedef int planning_step(const ch_host *host, ch_plan *plan, ch_error *err);

/* Those with a part in this run, in the order of their turns. */
static struct list cast;
/* How many of them have been due to prefetch, and so must be stopped. */
static size_t begun;

static int take_turns(const char *name, size_t offset, size_t first, ch_plan *plan, ch_error *err)
{
    for (size_t i = first; i < cast.count; i++) {
        const struct plugin *plugin = cast.items[i];
        planning_step *step =
            *(planning_step *const *)(const void *)((const char *)plugin->ops + offset);
        if (offset == offsetof(ch_ops, prefetch))
            begun = i + 1;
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

#define TAKE_TURNS(step, first, plan, err)                                                         \
    take_turns(#step, offsetof(ch_ops, step), first, plan, err)

static bool has_part(const struct plugin *plugin)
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
    cast.count = 0;
    EACH_PLUGIN (plugin)
        if (!plugin->path || plugin->info->kind == CH_KIND_IMAGE)
            list_add(&cast, plugin);
    if (TAKE_TURNS(contribute, 0, plan, err) < 0 || runtimes_choose(plan, err) < 0)
        return -1;
    if (!(runtimes_chosen()->runtime->can & CH_CAN_IMAGES))
        cast.count = 1;
    size_t done = cast.count;
    EACH_PLUGIN (plugin)
        if (has_part(plugin))
            list_add(&cast, plugin);
    return TAKE_TURNS(contribute, done, plan, err);
}

int run_build_plan(ch_plan **plan, ch_error *err)
{
    if (builtin_check_setup(err) < 0 || trust_require(err) < 0)
        return -1;
    request_refresh();
    if (!request.agent && !request.exec)
        return ch_fail(err, "no agent plugin is installed; add one, or run a command with --exec");
    if (policy_check_request(&request, err) < 0 || place_new_plan(plan, err) < 0 ||
        contribute(*plan, err) < 0 || TAKE_TURNS(adjust, 0, *plan, err) < 0 ||
        check_plan(*plan, runtimes_chosen(), false, err) < 0)
        return -1;
    plan_sort_mounts(*plan);
    return policy_check_plan(*plan, &request, runtimes_chosen()->info, err);
}

static int make_state_folders(const ch_plan *plan, ch_error *err)
{
    PLAN_EACH (ch_mount, mount, plan) {
        if (!ch_equal(mount->entry.role, CH_ROLE_STATE))
            continue;
        if (ch_equal(settings_value("agent.state")->text, "none"))
            return ch_fail(err, "the plugin %s cannot run its agent without lasting state",
                           mount->entry.origin);
        if (!ch_exists(mount->source) && ch_make_folders(mount->source, 0700, err) < 0)
            return -1;
    }
    return 0;
}

static int prepare(ch_plan *plan, ch_sandbox **sandbox, ch_error *err)
{
    const struct plugin *runtime = runtimes_chosen();
    place_clear_dead();
    if (place_create(plan, err) < 0 || make_state_folders(plan, err) < 0 ||
        TAKE_TURNS(prefetch, 0, plan, err) < 0 || TAKE_TURNS(prepare, 0, plan, err) < 0)
        return -1;
    if (!PLAN_FIRST(ch_command, plan))
        return ch_fail(err, "the agent's plugin gave no command to run");
    if (session_add_info(plan, &request, runtime->info->name, err) < 0 ||
        sandbox_open(plan, runtime, sandbox, err) < 0 ||
        policy_check_plan(plan, &request, runtime->info, err) < 0)
        return -1;
    EACH (const struct plugin, plugin, &cast)
        if (plugin->ops->start && plugin->ops->start(&plugin->host, plan, err) < 0)
            return -1;
    return loop_signal() ? ch_fail(err, "interrupted") : 0;
}

static int carry_out(ch_sandbox *sandbox, ch_error *err)
{
    static const int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    session_print_banner(sandbox->plan, &request, sandbox->runtime->info->name);
    if (request.terminal)
        ui_lend_terminal(ch_path_name(paths.current));
    if (sandbox_launch(sandbox, streams, request.terminal, err) < 0)
        return -1;
    EACH (const struct plugin, plugin, &cast)
        if (plugin->ops->attach && plugin->ops->attach(&plugin->host, sandbox, err) < 0)
            return -1;
    return sandbox_run(sandbox, err) < 0 ? -1 : sandbox_wait(sandbox, true, err);
}

/* Every plugin gets its turn, whatever became of the others. Gives whether all went well. */
static bool stop(const ch_plan *plan)
{
    bool clean = true;
    while (begun > 0) {
        const struct plugin *plugin = cast.items[--begun];
        ch_error err;
        (void)loop_take_signal();
        if (plugin->ops->stop && plugin->ops->stop(&plugin->host, plan, &err) < 0) {
            ui_say(CH_LEVEL_FAULT, "%s", err.message);
            clean = false;
        }
    }
    return clean;
}

int run_plan(ch_plan *plan, ch_error *err)
{
    ch_sandbox *sandbox = NULL;
    if (loop_catch_signals(err) < 0)
        return -1;
    loop_hold_signals(true);
    int result = prepare(plan, &sandbox, err);
    loop_hold_signals(false);
    if (result == 0)
        result = carry_out(sandbox, err) < 0 ? -1 : sandbox->exit_code;
    if (result < 0 && loop_signal())
        result = 128 + loop_signal();
    sandbox_close(sandbox);
    ui_reclaim_terminal();
    if (result < 0)
        ui_say(CH_LEVEL_FAULT, "%s", err->message);
    return stop(plan) && result >= 0 ? result : EXIT_OURS;
}
