#include "side.h"

#include "copy/copy.h"
#include "plan/place.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "sandbox.h"
#include "settings/policy.h"
#include "util/entries.h"

#include <fcntl.h>

int side_new_plan(const ch_host *host, ch_plan **plan, ch_error *err)
{
    if (place_new_plan(NULL, plan, err) < 0 || place_create(*plan, err) < 0)
        return -1;
    return CH_ADD(host, *plan, err, ch_network, .mode = CH_NETWORK_NONE);
}

static int serve_outbound_gate(ch_sandbox *sandbox, const ch_gate *gate, ch_error *err)
{
    EACH_PLUGIN (plugin) {
        int taken =
            plugin->ops->add_gate ? plugin->ops->add_gate(&plugin->host, sandbox, gate, err) : 0;
        if (taken)
            return taken < 0 ? -1 : 0;
    }
    return ch_fail(err, "no proxy is running that could serve the outbound gate of %s",
                   gate->entry.origin);
}

static int start(ch_plan *plan, const int streams[3], ch_sandbox **sandbox, ch_error *err)
{
    CH_AUTO_FD int dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int given[3];
    for (int i = 0; i < 3; i++)
        given[i] = streams && streams[i] >= 0 ? streams[i] : dev_null;
    struct plugin *runtime;
    if (runtimes_for_plan(plan, &runtime, err) < 0)
        return -1;
    const ch_ops *ops = runtime->ops;
    ch_sandbox_facts facts;
    if ((ops->contribute && ops->contribute(&runtime->host, plan, err) < 0) ||
        runtimes_describe_sandbox(runtime, plan, &facts, err) < 0 ||
        policy_check_side_plan(plan, runtime->info, facts.wall, err) < 0 ||
        sandbox_open(plan, runtime, sandbox, err) < 0 ||
        sandbox_launch(*sandbox, given, false, err) < 0)
        return -1;
    PLAN_EACH (ch_gate, gate, plan)
        if (gate->outbound && serve_outbound_gate(*sandbox, gate, err) < 0)
            return -1;
    return sandbox_run(*sandbox, err);
}

int side_launch(CH_UNUSED const ch_host *host, ch_plan *plan, const int streams[3],
                ch_sandbox **sandbox, ch_error *err)
{
    *sandbox = NULL;
    if (plan->lock < 0 || plan->frozen)
        return ch_fail(err, "only a plan from new_plan can be launched, and only once");
    if (start(plan, streams, sandbox, err) == 0)
        return 0;
    sandbox_close(CH_TAKE(*sandbox));
    (void)copy_end(&plan->place, &(ch_error){0}); /* a later run tries again */
    place_remove(plan);
    return -1;
}

int side_wait(CH_UNUSED const ch_host *host, ch_sandbox *sandbox, bool kill, int *exit_code,
              ch_error *err)
{
    int result = kill ? 0 : sandbox_wait(sandbox, err);
    sandbox_close(sandbox);
    if (copy_end(&sandbox->plan->place, result < 0 ? &(ch_error){0} : err) < 0)
        result = -1;
    place_remove(sandbox->plan);
    if (exit_code)
        *exit_code = sandbox->exit_code;
    return result;
}
