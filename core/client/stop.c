/* --stop-sandbox and --remove-sandbox. */
#include "sandboxes.h"

#include "base/ui.h"
#include "copy/copy.h"
#include "loader/loader.h"
#include "monitor/life_cycle.h"
#include "monitor/messages.h"
#include "monitor/record.h"
#include "plan/place.h"
#include "settings/settings.h"
#include "util/file.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>

enum {
    RETRY_MS = 10,
    NOTICE_AFTER_MS = 3000,
};

const char *const *sandboxes_names(CH_UNUSED const ch_host *host)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    (void)record_list(&names, &(ch_error){0});
    return keep_list(ch_strvec_list(&names));
}

int sandboxes_check_exists(const char *name, ch_error *err)
{
    if (record_check_name(NULL, name, err) < 0)
        return -1;
    if (ch_exists(record_path(name, "sandbox.json")) || record_is_locked(name))
        return 0;
    const char *closest = ch_closest(name, sandboxes_names(NULL));
    if (closest)
        return ch_fail(err, "there is no sandbox named %s; did you mean %s?", name, closest);
    return ch_fail(err, "there is no sandbox named %s; see copilot_here --list-sandboxes", name);
}

/* Stops the sandbox and takes its lock. It uses a signal, which a monitor of any version
 * understands. Gives 1 if a monitor was running, 0 if none was, or -1. */
static int stop_and_lock(const char *name, int *lock, ch_error *err)
{
    pid_t told = 0;
    int locked;
    for (int waited = 0; (locked = record_try_lock(name, lock, err)) == 0; waited += RETRY_MS) {
        pid_t monitor = record_monitor(name);
        if (monitor && monitor != told) {
            /* Another SIGTERM would interrupt the delivery of the sandbox's work. */
            if (!ch_exists(record_path(name, "stopping")))
                (void)kill(monitor, SIGTERM);
            (void)kill(told = monitor, SIGCONT);
        }
        if (waited == NOTICE_AFTER_MS)
            ui_say(CH_LEVEL_INFO, "waiting for the sandbox %s to stop", name);
        (void)poll(NULL, 0, RETRY_MS);
    }
    if (locked < 0)
        return -1;
    messages_show(name);
    place_clear_dead(); /* a monitor that was killed has left its run behind */
    return told != 0;
}

int sandboxes_stop(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                   const char *name, ch_error *err)
{
    CH_AUTO_FD int lock = -1;
    int was_running = sandboxes_check_exists(name, err) < 0 ? -1 : stop_and_lock(name, &lock, err);
    if (was_running < 0)
        return -1;
    ui_print(was_running ? "Stopped the sandbox %s; its home is kept"
                         : "The sandbox %s was not running",
             name);
    return was_running && ch_exists(record_path(name, "stop-failed")) ? EXIT_OURS : 0;
}

static int check_no_command_runs(const char *name, ch_error *err)
{
    CH_AUTO_JSON cJSON *description = NULL;
    CH_AUTO_FD int monitor = record_connect(name);
    if (monitor >= 0 && protocol_ask(monitor, PROTOCOL_DESCRIBE, NULL, &description, err) < 0)
        return -1;
    const cJSON *commands = cJSON_GetObjectItemCaseSensitive(description, "commands");
    if (!commands || !commands->child)
        return 0;
    return ch_fail(err,
                   "a command still runs in the sandbox %s: %.200s\nLet it end, stop it with "
                   "--stop-sandbox %s, or add --force",
                   name, protocol_text(commands->child, "command"), name);
}

static int check_no_work_is_lost(const ch_place *place, const char *folder, ch_error *err)
{
    if (place_has_dead_run(place->name))
        return ch_fail(err,
                       "the last run of the sandbox %s is not cleared away yet, and may hold "
                       "work; fix the cause above, or add --force",
                       place->name);
    if (copy_has_uncollected(place))
        return ch_fail(err,
                       "the sandbox %s may hold changes that are only on the other machine; run a "
                       "command with --in %s to fetch them, or add --force",
                       place->name, place->name);
    EACH_PLUGIN (plugin)
        if (plugin->ops->can_remove_sandbox &&
            plugin->ops->can_remove_sandbox(&plugin->host, place, folder, err) < 0)
            return -1;
    return 0;
}

/* The record goes after the contents, so that a removal that is cut short can be repeated. */
static int remove_files(const ch_place *place, const char *folder, bool force, ch_error *err)
{
    EACH_PLUGIN (plugin) {
        if (!plugin->ops->remove_sandbox ||
            plugin->ops->remove_sandbox(&plugin->host, place, folder, err) == 0)
            continue;
        if (!force)
            return -1;
        ui_say(CH_LEVEL_WARNING, "%s", err->message);
    }
    if (ch_remove_tree(place->home, err) < 0 || ch_remove_tree(place->lasting, err) < 0 ||
        ch_remove_tree(record_path(place->name, "sandbox.json"), err) < 0)
        return -1;
    return ch_remove_tree(record_path(place->name, ""), err);
}

int sandboxes_remove(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                     const char *name, ch_error *err)
{
    bool force = settings_own_value("run.force") != NULL;
    CH_AUTO_FD int lock = -1;
    CH_AUTO_JSON cJSON *record = NULL;
    if (sandboxes_check_exists(name, err) < 0 || (!force && check_no_command_runs(name, err) < 0) ||
        stop_and_lock(name, &lock, err) < 0 || (record_read(name, &record, err) < 0 && !force))
        return -1;
    const ch_place place = record_place(name);
    const char *folder = record ? protocol_text(record, "folder") : "/";
    if ((!force && check_no_work_is_lost(&place, folder, err) < 0) ||
        remove_files(&place, folder, force, err) < 0)
        return -1;
    ui_print("Removed the sandbox %s and its home", name);
    return 0;
}

int sandboxes_can_uninstall(const ch_host *host, bool purge, ch_error *err)
{
    CH_EACH_STRING (name, sandboxes_names(host))
        if (purge || record_is_locked(name))
            return ch_fail(err, "the sandbox %s %s; first run: copilot_here %s %s", name,
                           purge ? "may hold work" : "is running",
                           purge ? "--remove-sandbox" : "--stop-sandbox", name);
    return 0;
}
