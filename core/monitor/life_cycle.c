#include "life_cycle.h"

#include "base/ui.h"
#include "command_line/request.h"
#include "copy/copy.h"
#include "guest/wire.h"
#include "loop.h"
#include "plan/place.h"
#include "plan/plan.h"
#include "plan/planning.h"
#include "plan/runtimes.h"
#include "plan/session.h"
#include "settings/policy.h"
#include "settings/settings.h"
#include "util/file.h"
#include "util/text.h"

#include <signal.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

static void signal_at_clients_death(CH_UNUSED int number)
{
#ifdef __linux__
    (void)prctl(PR_SET_PDEATHSIG, number);
#endif
}

int life_cycle_fork(pid_t *monitor, int *connection, ch_error *err)
{
    CH_AUTO_FD int clients_end = -1;
    CH_AUTO_FD int monitors_end = -1;
    if (wire_socket_pair(&clients_end, &monitors_end, err) < 0 || loop_catch_signals(err) < 0)
        return -1;
    (void)fflush(NULL);
    if ((*monitor = fork()) < 0)
        return ch_fail_errno(err, "cannot start the sandbox's monitor");
    *connection = ch_take_fd(*monitor ? &clients_end : &monitors_end);
    if (*monitor == 0) {
        loop_after_fork();
        signal_at_clients_death(SIGTERM);
    }
    return 0;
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
        planning_prepare(plan, err) < 0)
        return -1;
    if (!PLAN_FIRST(ch_command, plan))
        return ch_fail(err, "the agent's plugin gave no command to run");
    if (copy_check_plan(plan, runtime, err) < 0 ||
        session_add_info(plan, &request, runtime->info->name, err) < 0 ||
        sandbox_open(plan, runtime, sandbox, err) < 0)
        return -1;
    return policy_check_plan(plan, &request, runtime->info, err);
}

int life_cycle_prepare(ch_plan *plan, ch_sandbox **sandbox, ch_error *err)
{
    loop_hold_signals(true);
    int result = prepare(plan, sandbox, err);
    loop_hold_signals(false);
    return result;
}

static int start_plugins(const ch_plan *plan, ch_error *err)
{
    int result = 0;
    loop_hold_signals(true);
    EACH (const struct plugin, plugin, &active_plugins)
        if (result == 0 && plugin->ops->start)
            result = plugin->ops->start(&plugin->host, plan, err);
    loop_hold_signals(false);
    return result == 0 && loop_signal() ? ch_fail(err, "interrupted") : result;
}

int life_cycle_start(ch_sandbox *sandbox, const int streams[3], bool terminal, ch_error *err)
{
    ch_plan *plan = sandbox->plan;
    (void)setsid();
    if (start_plugins(plan, err) < 0 || place_fill_lasting_home(plan, err) < 0)
        return -1;
    session_print_banner(plan, &request, sandbox->runtime->info->name);
    if (terminal)
        ui_save_terminal();
    if (sandbox_launch(sandbox, streams, terminal, err) < 0)
        return -1;
    EACH (const struct plugin, plugin, &active_plugins)
        if (plugin->ops->attach && plugin->ops->attach(&plugin->host, sandbox, err) < 0)
            return -1;
    signal_at_clients_death(0);
    return 0;
}

/* Each plugin's `stop` is called, even if that of another has failed. */
int life_cycle_stop(const ch_plan *plan, int result, const ch_error *err)
{
    if (result < 0 && loop_signal())
        result = 128 + loop_signal();
    if (result < 0 && err)
        ui_say(CH_LEVEL_FAULT, "%s", err->message);
    ch_error failure;
    if (copy_end(&plan->place, &failure) < 0) {
        ui_say(CH_LEVEL_FAULT, "%s", failure.message);
        result = -1;
    }
    /* If the sandbox's changes could not be fetched from another machine, mount plugins get no
     * `stop`. They get `recover` from the later run that fetches the changes. */
    bool cut_off = copy_is_open(&plan->place) && copy_has_uncollected(&plan->place);
    for (size_t count = planning_prefetched(); count > 0; count--) {
        const struct plugin *plugin = active_plugins.items[count - 1];
        (void)loop_take_signal();
        if (cut_off && plugin->info->kind == CH_KIND_MOUNT)
            continue;
        if (plugin->ops->stop && plugin->ops->stop(&plugin->host, plan, &failure) < 0) {
            ui_say(CH_LEVEL_FAULT, "%s", failure.message);
            result = -1;
        }
    }
    return result < 0 ? EXIT_OURS : result;
}
