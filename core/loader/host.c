#include "host.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/request.h"
#include "monitor/loop.h"
#include "monitor/sandbox.h"
#include "monitor/side.h"
#include "names.h"
#include "plan/place.h"
#include "plan/plan.h"
#include "plan/planning.h"
#include "plan/runtimes.h"
#include "settings/ini_text.h"
#include "settings/save.h"
#include "settings/settings.h"
#include "settings/trust.h"
#include "util/text.h"

#define HOST CH_UNUSED const ch_host *host

/* The text of a printf-like function whose last named parameter is `format`. */
#define FORMATTED()                                                                                \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        const char *text_ = keep_own(ch_vformat(format, arguments));                               \
        va_end(arguments);                                                                         \
        text_;                                                                                     \
    })

CH_PRINTF(3, 4) static void say(HOST, ch_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ui_vsay(level, format, arguments);
    va_end(arguments);
}

CH_PRINTF(2, 3) static bool confirm(HOST, const char *format, ...)
{
    return ui_confirm(FORMATTED());
}

CH_PRINTF(2, 3) static const char *ask(HOST, const char *format, ...)
{
    return ui_ask(FORMATTED());
}

static void finding(HOST, ch_level level, const char *text, const char *fix)
{
    ui_finding(level, text, fix);
}

CH_PRINTF(2, 3) static const char *keep_text(HOST, const char *format, ...)
{
    return FORMATTED();
}

static const ch_option *next_option(HOST, const ch_option *previous)
{
    return list_after(&declared_options, previous);
}

static const ch_setting *next_setting(HOST, const ch_setting *previous)
{
    return list_after(&declared_settings, previous);
}

static const ch_agent *next_agent(HOST, const ch_agent *previous)
{
    return list_after(&declared_agents, previous);
}

static const ch_plugin *next_plugin(HOST, const ch_plugin *previous)
{
    bool passed = !previous;
    EACH_PLUGIN (plugin) {
        if (passed && plugin->path)
            return plugin->info;
        passed = passed || plugin->info == previous;
    }
    return NULL;
}

static const ch_value *value(HOST, const char *name)
{
    return settings_value(names_resolve(plugin_of(host), name));
}

static const ch_value *next_value(HOST, const char *name, const ch_value *previous)
{
    return settings_next(names_resolve(plugin_of(host), name), previous);
}

static const ch_source *next_source(HOST, const char *name, bool unapproved,
                                    const ch_source *previous)
{
    const struct source *source = (const struct source *)previous;
    while ((source = list_after(&sources, source)))
        if (source->public.text && (source->approved || unapproved) &&
            ch_equal(source->file->file.name, names_resolve(plugin_of(host), name)))
            return &source->public;
    return NULL;
}

CH_PRINTF(3, 4) static void effect(ch_effects *effects, ch_effect kind, const char *format, ...)
{
    effects_add(effects, kind, FORMATTED());
}

static int edit(const ch_host *host, const char *name, ch_layer layer, ch_editor *editor,
                void *data, ch_error *err)
{
    return save_edit(host, names_resolve(plugin_of(host), name), layer, editor, data, err);
}

static int save(const ch_host *host, const char *name, ch_layer layer, const char *text,
                ch_error *err)
{
    return save_setting(host, names_resolve(plugin_of(host), name), layer, text, err);
}

static int read_ini(HOST, const char *path, ch_ini_handler *handler, void *data, ch_error *err)
{
    int found = ini_read_file(path, handler, data, err);
    return found ? (found < 0 ? -1 : 0) : ch_fail(err, "%s does not exist", path);
}

static int pin(HOST, const ch_pin *fact, ch_error *err)
{
    return trust_pin(ABI_COPY(ch_pin, abi_minor_of(host), fact), err);
}

static const ch_place *place(const ch_plan *plan)
{
    return &plan->place;
}

static const char *sandbox_path(HOST, const char *path)
{
    const ch_value *same = settings_own_value("sandbox.same_path");
    return paths_in_sandbox(path, same ? same->number != 0 : request.sandbox != NULL);
}

static bool copies_files(HOST)
{
    return runtimes_chosen() && runtimes_needs_copies(runtimes_chosen());
}

static const char *state_folder(HOST)
{
    const char *keeping = settings_value("agent.state")->text;
    if (!request.agent || ch_equal(keeping, "none"))
        return NULL;
    const char *own = keep("%s/agents/%s", paths.state, request.agent->name);
    /* The shared state holds other projects' conversations, which must not leave the machine. */
    bool shared = ch_equal(keeping, "shared") && !copies_files(host);
    return shared ? keep("%s/shared", own) : keep("%s/projects/%s", own, paths.project_id);
}

static int build_plan(HOST, ch_plan **plan, ch_error *err)
{
    request.dry_run = true;
    return planning_build(plan, err);
}

static const ch_plan *plan_of(const ch_sandbox *sandbox)
{
    return sandbox->plan;
}

static pid_t pid_of(const ch_sandbox *sandbox)
{
    return sandbox->state == LINK_UP ? link_guest_pid(sandbox->link) : 0;
}

static int check_up(const ch_sandbox *sandbox, ch_error *err)
{
    return sandbox->state == LINK_UP ? 0 : ch_fail(err, "the sandbox has ended");
}

static int open_gate(HOST, ch_sandbox *sandbox, const ch_gate *gate, int *fd, ch_error *err)
{
    return check_up(sandbox, err) < 0 ? -1 : link_listen(sandbox->link, gate, fd, err);
}

static int dial(HOST, ch_sandbox *sandbox, const char *address, uint32_t port, int *fd,
                ch_error *err)
{
    return check_up(sandbox, err) < 0 ? -1 : link_dial(sandbox->link, address, port, fd, err);
}

static int pause_sandbox(HOST, ch_sandbox *sandbox, bool paused, ch_error *err)
{
    const struct plugin *runtime = sandbox->runtime;
    if (!runtime->runtime->pause)
        return ch_fail(err, "the runtime %s cannot pause a sandbox", runtime->info->name);
    if (runtime->runtime->pause(&runtime->host, sandbox, paused, err) < 0)
        return -1;
    sandbox->paused = paused;
    return 0;
}

static int cover_all(HOST, ch_sandbox *sandbox, const ch_mount *const *mounts, ch_error *err)
{
    const struct plugin *runtime = sandbox->runtime;
    if (runtime->runtime->cover_all)
        return runtime->runtime->cover_all(&runtime->host, sandbox, mounts, err);
    if (!runtime->runtime->cover)
        return ch_fail(err, "the runtime %s cannot mount into a running sandbox",
                       runtime->info->name);
    for (; *mounts; mounts++)
        if (runtime->runtime->cover(&runtime->host, sandbox, *mounts, err) < 0)
            return -1;
    return 0;
}

static int cover(const ch_host *host, ch_sandbox *sandbox, const ch_mount *mount, ch_error *err)
{
    return cover_all(host, sandbox, (const ch_mount *[]){mount, NULL}, err);
}

static const ch_plugin *chosen_runtime(HOST)
{
    return runtimes_chosen() ? runtimes_chosen()->info : NULL;
}

static int run_doctor(ch_error *err)
{
    EACH_PLUGIN (plugin)
        if (plugin->ops->doctor)
            plugin->ops->doctor(&plugin->host);
    unsigned faults = ui_fault_count();
    return faults ? ch_fail(err, "%u fault%s found", faults, faults == 1 ? "" : "s") : 0;
}

/* One plugin's failure does not stop the others from being updated. */
static int update(ch_error *err)
{
    bool failed = false;
    EACH_PLUGIN (plugin) {
        if (plugin->ops->update && plugin->ops->update(&plugin->host, err) < 0) {
            ui_say(CH_LEVEL_FAULT, "%s", err->message);
            failed = true;
        }
    }
    return failed ? ch_fail(err, "not everything could be updated") : 0;
}

static int uninstall(bool purge, ch_error *err)
{
    place_clear_dead();
    EACH_PLUGIN (plugin)
        if (plugin->ops->can_uninstall && plugin->ops->can_uninstall(&plugin->host, purge, err) < 0)
            return -1;
    EACH_PLUGIN (plugin)
        if (plugin->ops->uninstall && plugin->ops->uninstall(&plugin->host, purge, err) < 0)
            return -1;
    return 0;
}

static int broadcast(HOST, ch_event event, ch_error *err)
{
    if (event == CH_EVENT_DOCTOR)
        return run_doctor(err);
    if (event == CH_EVENT_UPDATE)
        return update(err);
    return event <= CH_EVENT_PURGE ? uninstall(event == CH_EVENT_PURGE, err)
                                   : ch_fail(err, "unknown event %u", (unsigned)event);
}

const ch_host host_table = {
    .size = sizeof(ch_host),
    .abi_major = CH_ABI_MAJOR,
    .abi_minor = CH_ABI_MINOR,
    .version = PACKAGE_VERSION,
    .paths = &paths,
    .request = &request,
    .say = say,
    .confirm = confirm,
    .ask = ask,
    .finding = finding,
    .keep = keep_text,
    .declare_option = tables_add_option,
    .declare_agent = tables_add_agent,
    .next_option = next_option,
    .next_setting = next_setting,
    .next_agent = next_agent,
    .next_plugin = next_plugin,
    .value = value,
    .next_value = next_value,
    .next_source = next_source,
    .effect = effect,
    .edit = edit,
    .save = save,
    .read_ini = read_ini,
    .pin = pin,
    .add = plan_add,
    .replace = plan_replace,
    .remove = plan_remove,
    .claim = plan_claim,
    .next = plan_next,
    .find = plan_find,
    .place = place,
    .sandbox_path = sandbox_path,
    .state_folder = state_folder,
    .build_plan = build_plan,
    .new_plan = side_new_plan,
    .launch = side_launch,
    .wait = side_wait,
    .plan_of = plan_of,
    .pid_of = pid_of,
    .listen = open_gate,
    .dial = dial,
    .pause = pause_sandbox,
    .cover = cover,
    .cover_all = cover_all,
    .watch = loop_watch,
    .runtime = chosen_runtime,
    .describe_engine = runtimes_describe_engine,
    .inspect_image = runtimes_inspect_image,
    .pull_image = runtimes_pull_image,
    .build_image = runtimes_build_image,
    .prune_images = runtimes_prune_images,
    .image_runtime = runtimes_image_runtime,
    .engine_with_image = runtimes_engine_with_image,
    .broadcast = broadcast,
    .copies_files = copies_files,
};
