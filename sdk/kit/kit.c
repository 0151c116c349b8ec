/* --check-plugin copies the plugin to a scratch folder, and starts this program again with that
 * copy loaded. The child runs the checks, under the hidden flag --check-loaded-plugin. */
#include "kit.h"

#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#include <dlfcn.h>
#include <sys/file.h>

enum {
    PLUGIN_LIMIT = 256 << 20
};

int kit_report(const ch_host *host, const char *claim, const char *fault)
{
    host->finding(host, fault ? CH_LEVEL_FAULT : CH_LEVEL_INFO,
                  fault ? host->keep(host, "%s: no\n%s", claim, fault) : claim, NULL);
    (void)fflush(stdout);
    return fault != NULL;
}

void kit_own_command(const ch_host *host, ch_strvec *argv)
{
    ch_strvec_push(argv, host->paths->program);
    for (const ch_option *option = NULL; (option = host->next_option(host, option));)
        CH_EACH_VALUE (value, host, option->setting ? option->setting : "")
            if (value->layer == CH_LAYER_FLAG && ch_equal(value->origin, option->name))
                ch_strvec_pushf(argv, "%s%s%s", option->name, option->argument ? "=" : "",
                                option->argument ? value->text : "");
}

/* Calls the entry point of a plugin that is already loaded. Returns NULL if it is not loaded. */
static const ch_plugin *descriptor_in(const char *path)
{
    const ch_plugin *(*entry)(void);
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    void *symbol = handle ? dlsym(handle, "ch_plugin_entry") : NULL;
    memcpy(&entry, &symbol, sizeof entry);
    return symbol ? entry() : NULL;
}

static int run_child(const ch_host *host, const ch_strvec *argv, const char *scratch, ch_error *err)
{
    ch_process child = {
        .argv = ch_strvec_list(argv),
        .env = scratch ? CH_LIST(host->keep(host, "COPILOT_HERE_PLUGIN_PATH=%s/plugins", scratch),
                                 host->keep(host, "XDG_STATE_HOME=%s/state", scratch))
                       : NULL,
        .folder = scratch ? host->keep(host, "%s/project", scratch) : host->paths->current,
        .out = CH_FD(STDOUT_FILENO),
        .err = CH_FD(STDERR_FILENO)};
    pid_t pid;
    return ch_spawn(&child, &pid, err) < 0 ? -1 : ch_wait(pid);
}

/* The exit codes of the child that runs the checks. They are unusual, so that a plugin which calls
 * exit() is unlikely to be mistaken for a result. */
enum {
    PASSED = 90,
    FAILED = 91
};

static int check_loaded(const ch_host *host, CH_UNUSED const ch_option *option, const char *path,
                        ch_error *err)
{
    const ch_plugin *own = descriptor_in(path);
    const ch_plugin *plugin = NULL;
    while (own && (plugin = host->next_plugin(host, plugin)) && plugin->name != own->name)
        continue;
    if (!plugin)
        return ch_fail(err, "%s is not loaded", path);
    const ch_value *runtime = host->value(host, "runtime.name");
    /* A runtime can only be tested while it is the chosen one, so start again with --runtime. */
    if (plugin->kind == CH_KIND_RUNTIME && !(runtime && ch_equal(runtime->text, plugin->name))) {
        CH_AUTO_STRVEC ch_strvec argv = {0};
        kit_own_command(host, &argv);
        ch_strvec_push(&argv, "--runtime", plugin->name, "--check-loaded-plugin", path);
        return run_child(host, &argv, NULL, err);
    }
    int faults = kit_report(host, "it loads, and imports nothing that is missing", NULL);
    faults += kit_report(
        host, "its descriptor is constant",
        descriptor_in(path) == own ? NULL : "ch_plugin_entry() returned two different pointers");
    faults += kit_check_descriptor(host, plugin) + kit_check_life_cycle(host, plugin);
    if (plugin->kind == CH_KIND_RUNTIME)
        faults += kit_check_runtime(host, plugin);
    return faults ? FAILED : PASSED;
}

static int check_copy(const ch_host *host, const char *path, const char *scratch, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    int found = ch_read_file(path, PLUGIN_LIMIT, &bytes, err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "%s does not exist", path);
    if (!ch_has_suffix(path, ".so"))
        return ch_fail(err, "%s: a plugin's file name must end in .so", path);
    const char *name = host->keep(host, "plugins/%s", ch_path_name(path));
    if (ch_make_folders(host->keep(host, "%s/project", scratch), 0700, err) < 0 ||
        ch_write_below(scratch, name, bytes.data, bytes.length, 0700, false, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    kit_own_command(host, &argv);
    ch_strvec_push(&argv, "--check-loaded-plugin", host->keep(host, "%s/%s", scratch, name));
    int code = run_child(host, &argv, scratch, err);
    if (code >= 0 && code != PASSED && code != FAILED)
        kit_report(
            host, "it loads, and never ends the program",
            host->keep(host, "the program ended with %d; any message above has the cause", code));
    return code < 0 ? -1 : code != PASSED;
}

/* The scratch folder is in the home, because a container engine in a virtual machine may be able to
 * mount nothing else. */
static int check_plugin(const ch_host *host, CH_UNUSED const ch_option *option, const char *path,
                        ch_error *err)
{
    const char *scratch = host->keep(host, "%s/.copilot_here-check", host->paths->home);
    if (ch_make_folders(host->paths->state, 0700, err) < 0)
        return -1;
    CH_AUTO_FD int lock =
        ch_lock_file(host->keep(host, "%s/check.lock", host->paths->state), LOCK_EX, err);
    if (lock < 0 || ch_remove_tree(scratch, err) < 0)
        return -1;
    int result = check_copy(host, path, scratch, err);
    ch_error ignored;
    (void)ch_remove_tree(scratch, &ignored);
    if (result >= 0)
        puts(result ? "The plugin does not conform." : "The plugin conforms.");
    return result;
}

static const ch_option options[] = {
    CH_OPTION(.name = "--check-plugin", .argument = "PATH", .group = CH_PROGRAM_GROUP,
              .flags = CH_OPTION_PATH | CH_OPTION_TOLERANT, .action = CH_ACTION_RUN,
              .run = check_plugin, .help = "run a plugin through the conformance kit"),
    CH_OPTION(.name = "--check-loaded-plugin", .argument = "PATH", .flags = CH_OPTION_HIDDEN,
              .action = CH_ACTION_RUN, .run = check_loaded, .help = "the kit's own second step"),
    {0},
};

CH_PLUGIN(.kind = CH_KIND_COMMAND, .order = 40, .name = "kit",
          .help = "the conformance kit for plugins", .options = options)
