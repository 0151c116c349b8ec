/* The undo plugin lets the user take back what a run did to the project. It either takes a snapshot
 * first, or has the run work in a private copy. This file holds its tables and entry points. */
#include "mount/undo/undo.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    NAME_LIMIT = 64
};

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_EACH_STRING (name, CH_LIST("changes.of", "changes.path"))
        if (host->value(host, name))
            return ch_fail(
                err, "%s does not apply to a run; give it with --show-changes, --undo or --apply",
                host->value(host, name)->origin);
    return copy_contribute(host, plan, err);
}

static int start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    return copy_start(host, plan, err) < 0 ? -1 : snapshot_start(host, plan, err);
}

static int attach(const ch_host *host, CH_UNUSED ch_sandbox *sandbox, ch_error *err)
{
    return snapshot_await(host, err);
}

/* Plugins stop in reverse order, so the git and guard plugins have already removed their temporary
 * changes to the project, and those are not counted as the run's. */
static int stop(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    snapshot_stop(host, plan);
    return copy_conclude(host, true, err);
}

static int before_command(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    return copy_before_command(host, err) < 0 ? -1 : snapshot_before_command(host, plan, err);
}

/* Nothing tells which of several commands made a change, so they are counted when the last ends. */
static int after_command(const ch_host *host, ch_sandbox *sandbox, uint32_t running, ch_error *err)
{
    if (running)
        return 0;
    snapshot_after_commands(host, host->plan_of(sandbox));
    if (copy_conclude(host, false, err) < 0)
        host->say(host, CH_LEVEL_WARNING, "%s", err->message);
    return 0;
}

static int recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    snapshot_recover(host, dead);
    return copy_recover(host, dead, err);
}

static void release(const ch_host *host)
{
    undo_state *state = host->state;
    git_repository_free(&state->project);
    ch_strvec_free(&state->roots);
    ch_strvec_free(&state->copies);
    if (state->has_review_lock)
        ch_close(&state->review_lock);
}

/* ---- Removing -------------------------------------------------------------------------------- */

static int can_remove_sandbox(const ch_host *host, const ch_place *place, const char *project,
                              ch_error *err)
{
    review item;
    const char *summary =
        review_from_note(host, place->lasting, &item) ? review_summary(host, &item, err) : "";
    if (!summary || !*summary)
        return summary ? 0 : -1;
    return ch_fail(
        err,
        "its private copy holds %s; in %s, run copilot_here --changes-of %s with --apply "
        "or --discard",
        summary, project, item.name);
}

static int remove_sandbox(const ch_host *host, const ch_place *place, CH_UNUSED const char *project,
                          ch_error *err)
{
    review item;
    if (!review_from_note(host, place->lasting, &item))
        return 0;
    CH_AUTO_FD int lock = review_lock(&item, err); /* fails if another run is using the copy */
    return lock < 0 ? 0 : review_remove(&item, err);
}

static int can_uninstall(const ch_host *host, bool purge, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec stores = {0}, names = {0};
    if (purge)
        (void)ch_list_real_folders(stores_folder(host), &stores);
    CH_EACH_STRING (store, ch_strvec_list(&stores)) {
        review_list(store, &names);
        if (names.count)
            return ch_fail(err,
                           "%s/reviews/%s holds changes that were never applied; run --apply or "
                           "--discard in its project, or delete that folder",
                           store, names.items[0]);
    }
    return 0;
}

static int uninstall(const ch_host *host, bool purge, ch_error *err)
{
    return purge ? ch_remove_tree(stores_folder(host), err) : 0;
}

/* ---- Tables ---------------------------------------------------------------------------------- */

static int check_review_name(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    if (strlen(name) > NAME_LIMIT || name[strspn(name, allowed)] || ch_equal(name, "HEAD") ||
        (*name && strchr("0123456789_-", *name)))
        return ch_fail(err,
                       "a private copy's name starts with a letter, and has at most %d letters, "
                       "digits, \"-\" and \"_\"; choose one such as fix-login",
                       NAME_LIMIT);
    return 0;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "snapshot.enabled", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_GRANT_IF_OFF | CH_SETTING_PER_COMMAND,
               .grant = "run agents with no snapshot to go back to, with snapshot.enabled =",
               .help = "take a snapshot before each agent run"),
    CH_SETTING(.name = "snapshot.skip", .flags = CH_SETTING_PER_COMMAND,
               .fallback = "node_modules, .venv, target/debug, target/release",
               .grant = "leave these out of snapshots:",
               .help = "patterns, with commas between, for what snapshots leave out; or none"),
    CH_SETTING(.name = "snapshot.max_file", .type = CH_SIZE, .fallback = "100m",
               .flags = CH_SETTING_PER_COMMAND, .grant = "leave out of snapshots all files over",
               .help = "snapshots leave out larger files"),
    CH_SETTING(.name = "snapshot.max_size", .type = CH_SIZE, .fallback = "10g",
               .flags = CH_SETTING_PER_COMMAND, .grant = "limit this project's snapshots to",
               .help = "the disk space for one project's snapshots"),
    CH_SETTING(.name = "snapshot.keep", .type = CH_DURATION, .fallback = "14d",
               .flags = CH_SETTING_PER_COMMAND, .grant = "remove this project's snapshots after",
               .help = "how long snapshots are kept"),
    CH_SETTING(.name = "review.name", .flags = CH_SETTING_ONLY_FLAG, .check = check_review_name,
               .help = "the private copy to work in"),
    CH_SETTING(.name = "changes.of", .flags = CH_SETTING_ONLY_FLAG | CH_SETTING_PER_COMMAND,
               .help = "the snapshot or private copy that a command is for"),
    CH_SETTING(.name = "changes.path",
               .flags = CH_SETTING_ONLY_FLAG | CH_SETTING_PER_COMMAND | CH_SETTING_LIST,
               .help = "the paths that a command is for"),
    CH_SETTING(.name = "changes.ask", .type = CH_BOOLEAN,
               .flags = CH_SETTING_ONLY_FLAG | CH_SETTING_PER_COMMAND,
               .help = "ask before each change is applied"),
    {0},
};

#define GROUP "Undo and review"

static const ch_option options[] = {
    CH_OPTION(.name = "--show-changes", .prominence = CH_HELP_NAMED, .argument = "patch|json",
              .flags = CH_OPTION_ONLY_ATTACHED, .group = GROUP, .action = CH_ACTION_RUN,
              .run = command_show_changes, .help = "list what the last run changed"),
    CH_OPTION(.name = "--undo", .prominence = CH_HELP_EVERYDAY, .argument = "NUMBER|PATH",
              .flags = CH_OPTION_OPTIONAL | CH_OPTION_PATH, .group = GROUP, .action = CH_ACTION_RUN,
              .run = command_undo, .help = "take back the last run, another one, or one path"),
    CH_OPTION(.name = "--list-snapshots", .group = GROUP, .action = CH_ACTION_RUN,
              .run = command_list_snapshots, .help = "list the runs that can be taken back"),
    CH_OPTION(.name = "--snapshot", .group = GROUP, .setting = "snapshot.enabled",
              .help = "take a snapshot, also with --exec, and stop if that fails"),
    CH_OPTION(.name = "--no-snapshot", .group = GROUP, .setting = "snapshot.enabled",
              .value = "false", .help = "take no snapshot before this run"),
    CH_OPTION(.name = "--review", .prominence = CH_HELP_NAMED, .argument = "NAME",
              .flags = CH_OPTION_ONLY_ATTACHED, .group = GROUP, .setting = "review.name",
              .value = "", .help = "work in a private copy, and leave the project as it is"),
    CH_OPTION(.name = "--apply", .argument = "PATH", .flags = CH_OPTION_OPTIONAL | CH_OPTION_PATH,
              .group = GROUP, .action = CH_ACTION_RUN, .run = command_apply,
              .help = "bring the private copy's changes into the project"),
    CH_OPTION(.name = "--discard", .group = GROUP, .action = CH_ACTION_RUN, .run = command_discard,
              .help = "remove the private copy with its changes"),
    CH_OPTION(.name = "--changes-of", .argument = "NUMBER|NAME", .group = GROUP,
              .setting = "changes.of", .help = "the snapshot or copy to show, undo or apply"),
    CH_OPTION(.name = "--only-path", .argument = "PATH", .flags = CH_OPTION_PATH, .group = GROUP,
              .setting = "changes.path", .help = "show, undo or apply only this path; may repeat"),
    CH_OPTION(.name = "--file-by-file", .group = GROUP, .setting = "changes.ask",
              .only_with = "--apply", .help = "with --apply, ask before each change"),
    {0},
};

static const ch_ops ops = {
    .size = sizeof ops,
    .contribute = contribute,
    .adjust = copy_adjust,
    .prefetch = copy_prefetch,
    .prepare = copy_prepare,
    .start = start,
    .attach = attach,
    .stop = stop,
    .release = release,
    .recover = recover,
    .can_uninstall = can_uninstall,
    .uninstall = uninstall,
    .before_command = before_command,
    .after_command = after_command,
    .can_remove_sandbox = can_remove_sandbox,
    .remove_sandbox = remove_sandbox,
};

/* It comes after the plugins that choose the workspace, and before those that protect it. */
CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 35, .name = "undo",
          .help = "snapshots to undo a run, and private copies to review one",
          .state_size = sizeof(undo_state), .options = options, .settings = settings, .ops = &ops)
