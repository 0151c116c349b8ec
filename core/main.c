/* copilot_here: loads the plugins and settings, then carries out a command or a run. */
#include "base/paths.h"
#include "base/ui.h"
#include "client/named_run.h"
#include "client/plain_run.h"
#include "command_line/builtin.h"
#include "command_line/commands.h"
#include "command_line/request.h"
#include "monitor/life_cycle.h"
#include "monitor/sandbox.h"
#include "plan/freeze.h"
#include "plan/place.h"
#include "plan/plan_print.h"
#include "plan/planning.h"
#include "plan/runtimes.h"
#include "settings/policy.h"
#include "settings/settings.h"
#include "settings/trust.h"
#include "util/text.h"

#include <fcntl.h>

static bool is_command(const struct given_option *given)
{
    return given->declared->option.action != CH_ACTION_VALUE;
}

static int run_commands(ch_error *err)
{
    struct list waiting = {0};
    (void)trust_list_unapproved(&waiting, err); /* a command that needs a broken file reports it */
    request_refresh();
    const char *stray = request.arguments[0] ? request.arguments[0] : request.prompt;
    EACH (const struct given_option, given, &request_args.options) {
        const ch_option *option = &given->declared->option;
        if (ch_equal(option->name, "--help"))
            return commands_run(given, err);
        if (is_command(given) && stray && (option->flags & CH_OPTION_ONLY_ATTACHED) &&
            !given->argument)
            return ch_fail(err, "%s takes its value after an equals sign: %s=%.200s", option->name,
                           option->name, stray);
        if (is_command(given) && stray)
            return ch_fail(err, "%s does not take \"%.200s\"; see --help", option->name, stray);
        if (is_command(given) && request.dry_run)
            return ch_fail(err, "--dry-run is for runs, and does not go with %s", option->name);
    }
    int code = 0;
    EACH (const struct given_option, given, &request_args.options)
        if (code == 0 && is_command(given))
            code = commands_run(given, err);
    if (code >= 0 && request.exec)
        ui_say(CH_LEVEL_WARNING, "nothing was run: --exec does not go with a flag that saves or "
                                 "shows something; give it in a second command");
    return code;
}

/* Building the plan records the values that need approval, such as the origin remote. */
static int approve(ch_error *err)
{
    ch_plan *plan;
    request.dry_run = true;
    if (planning_get_approval(err) < 0)
        return -1;
    if (planning_build(&plan, err) < 0)
        ui_say(CH_LEVEL_WARNING, "a run would still fail: %s", err->message);
    return 0;
}

static int dispatch(char **argv, ch_error *err)
{
    const ch_value *dry_run = settings_value("run.dry_run");
    const ch_value *trust = settings_value("run.trust");
    enum trust_mode mode = !trust                          ? TRUST_ASK
                           : ch_equal(trust->text, "once") ? TRUST_ONCE
                                                           : TRUST_SAVE;
    request.dry_run = dry_run != NULL;
    trust_set_mode(mode, !dry_run);
    EACH (const struct given_option, given, &request_args.options)
        if (is_command(given))
            return run_commands(err);
    if (mode == TRUST_SAVE && !dry_run)
        return approve(err);
    if (request.sandbox && !dry_run)
        return named_run(argv, err);
    ch_plan *plan;
    if (planning_build(&plan, err) < 0)
        return -1;
    if (!dry_run)
        return plain_run(plan, err);
    if (freeze_preview(plan, err) < 0)
        return -1;
    plan_print(plan, runtimes_chosen()->info->name, request.agent ? request.agent->name : NULL,
               ch_equal(dry_run->text, "json"));
    return 0;
}

static int start(char **argv, ch_error *err)
{
    if (paths_find(err) < 0)
        return -1;
    policy_load();
    loader_load_all(&builtin_plugin);
    settings_load();
    if (request_read(argv[0], (const char *const *)argv + 1, err) == 0)
        return dispatch(argv, err);
    /* A flag may be wrong only because its plugin is broken. */
    if (plugin_problems.count)
        (void)builtin_check_setup(err);
    return -1;
}

/* Opens /dev/null on any closed standard stream. Otherwise the first file that we open would get
 * that descriptor number. */
static void fill_standard_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            abort();
}

int main(int argc, char **argv)
{
    ch_error err = {"a plugin failed without saying why"};
    fill_standard_streams();
    int code = argc > 0 ? start(argv, &err) : ch_fail(&err, "the argument list is empty");
    if (code >= 0 && fflush(stdout) != 0)
        code = ch_fail_errno(&err, "cannot write the output");
    if (code < 0)
        ui_say(CH_LEVEL_FAULT, "%s", err.message);
    loader_release_all();
    sandbox_close_all();
    place_remove_all();
    return code < 0 ? EXIT_OURS : code;
}
