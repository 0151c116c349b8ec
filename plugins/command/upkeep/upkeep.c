/* --doctor, --update and --uninstall, which call the matching operation of every plugin. */
#include "util/entries.h"
#include "util/file.h"
#include "util/options.h"
#include "util/path.h"
#include "util/text.h"

/* How this copy was installed, judged by the program's path, and so how to update or remove it. The
 * last row matches any path. */
static const struct origin {
    const char *path_prefix;
    const char *path_part;
    const char *update;
    const char *remove;
} origins[] = {
    {"/usr/bin/", "", "your package manager updates", "your package manager removes"},
    {"", "/Cellar/", "\"brew upgrade copilot-here\" updates",
     "\"brew uninstall copilot-here\" removes"},
    {"", "", "\"make install\" from newer source updates",
     "\"make uninstall\" in its build folder removes"},
};

static const struct origin contrib_run = {
    .update = "\"git pull\" in your checkout, and the next contrib/run, update"};

static const char *base_folder(const ch_host *host, const char *variable, const char *usual)
{
    const char *moved = variable ? ch_getenv(variable) : NULL;
    CH_AUTO char *base =
        ch_path_expand(moved && moved[0] == '/' ? moved : usual, host->paths->home, "/");
    return host->keep(host, "%s", base);
}

/* Where contrib/run builds. A folder of that name anywhere else is the user's own. */
static const char *build_folder(const ch_host *host)
{
    return host->keep(host, "%s/copilot_here-build",
                      base_folder(host, "XDG_CACHE_HOME", "~/.cache"));
}

static const struct origin *origin_of(const ch_host *host)
{
    const char *program = host->paths->program;
    CH_AUTO char *build = ch_path_resolve(build_folder(host));
    if (ch_path_below(program, build))
        return &contrib_run;
    const struct origin *origin = origins;
    while (!ch_skip_prefix(program, origin->path_prefix) || !strstr(program, origin->path_part))
        origin++;
    return origin;
}

/* Plans a run. With no image to fetch, it also starts an empty sandbox, which costs little. */
static int try_run(const ch_host *host, ch_error *err)
{
    ch_plan *plan, *empty;
    ch_sandbox *sandbox;
    if (host->build_plan(host, &plan, err) < 0)
        return -1;
    if (CH_FIRST(ch_image, host, plan))
        return 0;
    if (host->new_plan(host, &empty, err) < 0 || host->launch(host, empty, NULL, &sandbox, err) < 0)
        return -1;
    return host->wait(host, sandbox, true, NULL, err);
}

static int doctor(const ch_host *host, CH_UNUSED const ch_option *option,
                  CH_UNUSED const char *argument, ch_error *err)
{
    if (host->broadcast(host, CH_EVENT_DOCTOR, err) < 0) {
        printf("Not ready to run: %s. Fix each line marked FAULT.\n", err->message);
        return 1;
    }
    if (try_run(host, err) == 0) {
        puts("Ready: a run would work here.");
        return 0;
    }
    /* No check found a fault, so the failure may be particular to this folder. */
    host->finding(host, CH_LEVEL_WARNING, err->message, NULL);
    puts("Not ready to run in this folder: see the last warning.");
    return 0;
}

static int update(const ch_host *host, CH_UNUSED const ch_option *option,
                  CH_UNUSED const char *argument, ch_error *err)
{
    int result = host->broadcast(host, CH_EVENT_UPDATE, err);
    host->say(host, CH_LEVEL_INFO, "%s the program itself (version %s, at %s)",
              origin_of(host)->update, host->version, host->paths->program);
    return result;
}

static int can_uninstall(const ch_host *host, CH_UNUSED bool purge, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec runs = {0};
    if (ch_list_folder(host->paths->runs, &runs, err) < 0)
        return -1;
    if (runs.count)
        return ch_fail(err, "a sandbox is still running (%s); end it first", runs.items[0]);
    return 0;
}

/* If the folder is a symlink, as into a dotfiles repository, only the symlink is removed. */
static int remove_own(const ch_host *host, const char *variable, const char *usual, ch_error *err)
{
    const char *base = base_folder(host, variable, usual);
    return ch_remove_tree(host->keep(host, "%s/copilot_here", base), err);
}

static int remove_files(const ch_host *host, bool purge, ch_error *err)
{
    if (!purge)
        return 0;
    if (remove_own(host, "XDG_CACHE_HOME", "~/.cache", err) < 0 ||
        remove_own(host, "XDG_STATE_HOME", "~/.local/state", err) < 0 ||
        remove_own(host, "XDG_CONFIG_HOME", "~/.config", err) < 0)
        return -1;
    return remove_own(host, NULL, "~/.config", err);
}

static int remove_program(const ch_host *host, ch_error *err)
{
    const struct origin *origin = origin_of(host);
    if (origin == &contrib_run)
        return ch_remove_tree(build_folder(host), err);
    host->say(host, CH_LEVEL_INFO, "%s the program itself (%s)", origin->remove,
              host->paths->program);
    return 0;
}

static int uninstall(const ch_host *host, CH_UNUSED const ch_option *option,
                     CH_UNUSED const char *argument, ch_error *err)
{
    bool purge = ch_setting_on(host, "uninstall.purge");
    const char *what = purge ? "the shell set-up, the fetched agents, and all your settings, "
                               "approvals, caches, agents' conversations, named sandboxes and the "
                               "snapshots for --undo"
                             : "the shell set-up and the fetched agents";
    if (!ch_setting_on(host, "uninstall.yes") && !host->confirm(host, "Remove %s?", what))
        return ch_fail(err, "nothing was removed%s",
                       host->request->attended ? "" : "; add --yes to confirm");
    if (host->broadcast(host, purge ? CH_EVENT_PURGE : CH_EVENT_UNINSTALL, err) < 0 ||
        remove_files(host, purge, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_INFO, "removed %s%s", what,
              purge ? "" : "; settings and conversations stay, unless you add --purge");
    return remove_program(host, err);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "uninstall.purge", .type = CH_BOOLEAN, .flags = CH_SETTING_ONLY_FLAG),
    CH_SETTING(.name = "uninstall.yes", .type = CH_BOOLEAN, .flags = CH_SETTING_ONLY_FLAG),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--doctor", .prominence = CH_HELP_EVERYDAY, .group = CH_PROGRAM_GROUP,
              .action = CH_ACTION_RUN, .flags = CH_OPTION_TOLERANT, .run = doctor,
              .help = "check the set-up, and say how to fix each fault"),
    CH_OPTION(.name = "--update", .group = CH_PROGRAM_GROUP, .action = CH_ACTION_RUN, .run = update,
              .aliases =
                  CH_LIST("-u", "--upgrade", "--reset", "--update-scripts", "--upgrade-scripts"),
              .help = "refresh the agents and images"),
    CH_OPTION(.name = "--uninstall", .group = CH_PROGRAM_GROUP, .action = CH_ACTION_RUN,
              .flags = CH_OPTION_TOLERANT, .run = uninstall,
              .help = "remove the shell set-up and the fetched agents"),
    CH_OPTION(.name = "--purge", .group = CH_PROGRAM_GROUP, .setting = "uninstall.purge",
              .only_with = "--uninstall",
              .help = "with --uninstall: also settings, approvals, caches and agents' state"),
    CH_OPTION(.name = "--yes", .aliases = CH_LIST("-y"), .group = CH_PROGRAM_GROUP,
              .setting = "uninstall.yes", .only_with = "--uninstall",
              .help = "with --uninstall: do not ask"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .can_uninstall = can_uninstall};

CH_PLUGIN(.kind = CH_KIND_COMMAND, .order = 20, .name = "upkeep",
          .help = "checking, updating and removing the install", .options = options,
          .settings = settings, .ops = &ops)
