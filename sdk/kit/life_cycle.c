/* Takes a plugin through a dry run, a run, and a run that is killed. */
#include "kit.h"
#include "util/file.h"
#include "util/spawn.h"
#include "util/text.h"

#include <signal.h>

enum {
    RUN_TIMEOUT_SECONDS = 900, /* long enough to download an image or an agent */
};

struct run_setup {
    const ch_host *host;
    ch_strvec argv; /* the command line, with the flags that turn the plugin on */
};

static int try_run(const struct run_setup *setup, const char *const *more, ch_strbuf *output,
                   ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, ch_strvec_list(&setup->argv));
    ch_strvec_extend(&argv, more);
    ch_process process = {.argv = ch_strvec_list(&argv), .folder = setup->host->paths->current};
    return ch_run(&process, RUN_TIMEOUT_SECONDS, output, err);
}

static const char *leftover_in(const ch_host *host, const char *folder)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error err;
    if (ch_list_folder(folder, &names, &err) < 0)
        return host->keep(host, "%s", err.message);
    return names.count ? host->keep(host, "%s was left in %s", names.items[0], folder) : NULL;
}

static const char *fault_in_dry_run(const struct run_setup *setup)
{
    const ch_host *host = setup->host;
    CH_AUTO_STRBUF ch_strbuf plan = {0};
    ch_error err;
    if (try_run(setup, CH_LIST("--dry-run=json", "--exec", "true"), &plan, &err) != 0)
        return host->keep(host, "%s", err.message);
    if (!ch_skip_prefix(plan.data, "{") || !ch_has_suffix(plan.data, "}\n"))
        return "something was printed beside the plan; use host->say()";
    const char *left = leftover_in(host, host->paths->current);
    return left ? left : leftover_in(host, host->paths->state);
}

static const char *fault_in_run(const struct run_setup *setup)
{
    const ch_host *host = setup->host;
    CH_AUTO_STRBUF ch_strbuf output = {0};
    ch_error err = {"it exited with 0"};
    if (try_run(setup, CH_LIST("--exec", "sh", "-c", "echo inside; exit 7"), &output, &err) != 7)
        return host->keep(host, "the command's exit code, 7, did not come back: %s", err.message);
    if (!ch_equal(output.data, "inside\n"))
        return "standard output holds more than the command's own bytes; use host->say()";
    return leftover_in(host, host->paths->runs);
}

/* Kills a run with SIGKILL. Its output pipe reaches end of file only when the sandbox and every
 * helper have exited, so a timeout in ch_job_finish() means that one of them survived. */
static const char *fault_after_kill(const struct run_setup *setup)
{
    const ch_host *host = setup->host;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, ch_strvec_list(&setup->argv));
    ch_strvec_push(&argv, "--exec", "sh", "-c", "echo up; exec sleep 600");
    ch_job job = {0};
    ch_error err;
    char first;
    if (ch_job_start(&job,
                     &(ch_process){.argv = ch_strvec_list(&argv), .folder = host->paths->current},
                     &err) < 0)
        return host->keep(host, "%s", err.message);
    bool started = read(job.pipes[0], &first, 1) == 1;
    kill(job.pid, SIGKILL);
    if (ch_job_finish(&job, 60, NULL, &err) < 0)
        return "the sandbox or a helper outlived the launcher";
    return started ? fault_in_run(setup) : host->keep(host, "%s", err.message);
}

/* The chosen agent if it is this plugin's, or else the first that is. */
static const ch_agent *agent_of(const ch_host *host, const ch_plugin *plugin)
{
    const ch_agent *agent = host->request->agent;
    if (agent && ch_equal(agent->plugin, plugin->name))
        return agent;
    for (agent = NULL; (agent = host->next_agent(host, agent));)
        if (ch_equal(agent->plugin, plugin->name))
            break;
    return agent;
}

int kit_check_life_cycle(const ch_host *host, const ch_plugin *plugin)
{
    struct run_setup setup = {.host = host};
    kit_own_command(host, &setup.argv);
    const ch_agent *agent = plugin->kind == CH_KIND_AGENT ? agent_of(host, plugin) : NULL;
    if (agent)
        ch_strvec_push(&setup.argv, "--tool", agent->name);
    if (plugin->kind == CH_KIND_RUNTIME && !(plugin->runtime->can & CH_CAN_OPEN_NETWORK))
        ch_strvec_push(&setup.argv, "--offline");
    int faults = 0;
    if (plugin->kind == CH_KIND_AGENT)
        faults += kit_report(host, "it declares an agent", agent ? NULL : "it declared none");
    faults +=
        kit_report(host, "a dry run prints the plan and changes nothing", fault_in_dry_run(&setup));
    faults += kit_report(host, "a run gives the command's output and exit code, and leaves nothing",
                         fault_in_run(&setup));
    faults += kit_report(host, "a run that is killed stops, and the next one clears it away",
                         fault_after_kill(&setup));
    ch_strvec_free(&setup.argv);
    return faults;
}
