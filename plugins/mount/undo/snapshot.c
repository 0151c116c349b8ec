/* Has the helper take a snapshot before a run, and count the changes after it. The snapshot is
 * taken while the sandbox starts, and the command waits for it. A named sandbox gets one snapshot
 * for each agent command. */
#include "common/tree/mounts.h"
#include "mount/undo/undo.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/file.h>
#include <time.h>

/* A file in the run's private folder. It holds the fields that say what this sandbox's snapshots
 * cover (see helper/scope.h), and which store they go to. */
#define SCOPE_FILE "snapshot-scope"
/* In the same folder: the monitor holds this lock while it counts what the commands changed. */
#define COUNT_LOCK "snapshot-count"

enum {
    /* How long the monitor of a named sandbox waits for the count of changes. */
    COUNT_WAIT_MS = 500
};

static bool is_required_by_flag(const ch_host *host)
{
    const ch_value *enabled = host->value(host, "snapshot.enabled");
    return enabled->number && enabled->layer == CH_LAYER_FLAG;
}

static bool runs_an_agent(const ch_request *request)
{
    return request->agent && !request->agent_optional && !request->agent_help;
}

static bool is_wanted(const ch_host *host)
{
    return is_required_by_flag(host) ||
           (ch_setting_on(host, "snapshot.enabled") && runs_an_agent(host->request));
}

/* A failed snapshot stops the run only if the user gave --snapshot. Otherwise it is a warning. */
static int fail_or_warn(const ch_host *host, ch_error *err)
{
    if (is_required_by_flag(host))
        return ch_fail_within(err, "cannot take the snapshot that --snapshot asks for");
    host->say(host, CH_LEVEL_WARNING, "this run has no snapshot, so --undo cannot take it back: %s",
              err->message);
    return 0;
}

static bool belongs_in_snapshot(const ch_mount *mount)
{
    return tree_is_live(mount) && mount->access == CH_ACCESS_READ_WRITE;
}

/* Whether the scan of another mount already includes this one. It does not if a hidden folder lies
 * between the two, because a scan never enters a hidden folder. */
static bool is_inside_another(const ch_host *host, const ch_plan *plan, const ch_mount *mount)
{
    const char *nearest = NULL;
    bool hidden = false;
    CH_EACH (ch_mount, other, host, plan) {
        const char *path = other->access == CH_ACCESS_HIDDEN ? other->stands_for
                           : belongs_in_snapshot(other)      ? other->source
                                                             : NULL;
        const char *rest = path ? ch_path_below(mount->source, path) : NULL;
        if (rest && *rest && (!nearest || strlen(path) > strlen(nearest))) {
            nearest = path;
            hidden = other->access == CH_ACCESS_HIDDEN;
        }
    }
    return nearest && !hidden;
}

/* Adds a field for each writable mount: "root" for a folder, and "uncovered" for a single file,
 * which snapshots leave out. With `project` it adds only the mounts that contain the current
 * folder, and without it only the others. */
static void add_roots(const ch_host *host, const ch_plan *plan, bool project, ch_strvec *scope)
{
    CH_EACH (ch_mount, mount, host, plan) {
        if (!belongs_in_snapshot(mount) ||
            project != (ch_path_below(host->paths->current, mount->source) != NULL) ||
            is_inside_another(host, plan, mount))
            continue;
        CH_AUTO char *field =
            ch_format("%s=%s", ch_is_folder(mount->source) ? "root" : "uncovered", mount->source);
        if (!ch_list_has(ch_strvec_list(scope), field))
            ch_strvec_push(scope, field);
    }
}

static void describe_scope(const ch_host *host, const ch_plan *plan, ch_strvec *scope)
{
    add_roots(host, plan, true, scope); /* the helper expects the project to be the first root */
    add_roots(host, plan, false, scope);
    CH_EACH (ch_mount, mount, host, plan)
        if (mount->access == CH_ACCESS_HIDDEN && mount->stands_for)
            ch_strvec_pushf(scope, "hidden=%s", mount->stands_for);
    add_hide_rules(host, plan, scope);
    ch_strvec_pushf(scope, "owner=%s", host->place(plan)->id);
    ch_strvec_pushf(scope, "store=%s", store_for_run(host));
}

static int start_taking_snapshot(const ch_host *host, const ch_strvec *scope, ch_error *err)
{
    undo_state *state = host->state;
    const ch_request *request = host->request;
    CH_AUTO_STRVEC ch_strvec fields = {0}, skipped = {0};
    ch_strvec_extend(&fields, ch_strvec_list(scope));
    ch_strvec_split(&skipped, ch_setting_text(host, "snapshot.skip"), ",");
    if (!ch_list_has(ch_strvec_list(&skipped), "none"))
        fields_add(&fields, "skip", ch_strvec_list(&skipped));
    ch_strvec_pushf(&fields, "max_file=%" PRIu64, host->value(host, "snapshot.max_file")->number);
    ch_strvec_pushf(&fields, "label=%s%s%s",
                    runs_an_agent(request) ? request->agent->name : "--exec",
                    request->sandbox ? " in " : "", request->sandbox ? request->sandbox : "");
    if (store_note_run(host, state->review.name, err) < 0)
        return -1;
    return helper_start(host, "begin", field_text(scope, "store"), &fields, &state->job, err);
}

static char *owner_lock_path(const char *store, const ch_place *place)
{
    return ch_format("%s/active/%s", store, place->id);
}

/* Saves the scope and takes the owner lock. While that lock is held, the helper knows that this
 * sandbox is still running, and does not treat its unfinished snapshots as abandoned. */
static int take_owner_lock(const ch_host *host, const ch_plan *plan, const ch_strvec *scope,
                           ch_error *err)
{
    undo_state *state = host->state;
    CH_AUTO char *path = owner_lock_path(store_for_run(host), host->place(plan));
    CH_AUTO char *folder = ch_path_parent(path);
    if (fields_write(host->place(plan)->folder, SCOPE_FILE, scope, err) < 0 ||
        ch_make_folders(folder, 0700, err) < 0)
        return -1;
    state->owner_lock = ch_lock_file(path, LOCK_EX, err);
    state->has_owner_lock = state->owner_lock >= 0;
    return state->has_owner_lock ? 0 : -1;
}

int snapshot_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    bool named = host->place(plan)->name;
    CH_AUTO_STRVEC ch_strvec scope = {0};
    if (named || is_wanted(host))
        describe_scope(host, plan, &scope);
    if (!field_text(&scope, "root"))
        return 0;
    CH_AUTO char *earlier = ch_path_join(store_for_run(host), "last-live");
    bool first = !ch_exists(earlier);
    if (take_owner_lock(host, plan, &scope, err) < 0 ||
        (!named && start_taking_snapshot(host, &scope, err) < 0))
        return fail_or_warn(host, err);
    /* A project's first snapshot can take a long time. Wait for it here, where Ctrl-C can still
     * cancel it, because that signal no longer reaches this process once the sandbox is up. */
    return first ? snapshot_await(host, err) : 0;
}

int snapshot_await(const ch_host *host, ch_error *err)
{
    ch_job *job = &((undo_state *)host->state)->job;
    return job->pid && helper_finish(host, job, NULL, err) < 0 ? fail_or_warn(host, err) : 0;
}

static int lock_count(const ch_host *host, const ch_plan *plan, int operation)
{
    CH_AUTO char *path = ch_path_join(host->place(plan)->folder, COUNT_LOCK);
    ch_error ignored; /* without the lock, the commands count as overlapping */
    return ch_lock_file(path, operation, &ignored);
}

/* Waits until the monitor has counted the previous command's changes. Otherwise the new command's
 * first changes would be attributed to the previous one. */
static void await_count(const ch_host *host, const ch_plan *plan)
{
    int lock = lock_count(host, plan, LOCK_SH);
    ch_close(&lock);
}

int snapshot_before_command(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    await_count(host, plan);
    CH_AUTO_STRVEC ch_strvec scope = {0};
    int found =
        is_wanted(host) ? fields_read(host->place(plan)->folder, SCOPE_FILE, &scope, err) : 0;
    if (found < 0 || (found && start_taking_snapshot(host, &scope, err) < 0))
        return fail_or_warn(host, err);
    return snapshot_await(host, err);
}

static void warn_uncounted(const ch_host *host, const ch_error *err)
{
    host->say(host, CH_LEVEL_WARNING,
              "cannot record what the run changed: %s\nIts snapshot is kept, and --show-changes or "
              "--undo tries again",
              err->message);
}

static int finish_counting(const ch_host *host, CH_UNUSED int fd, CH_UNUSED void *data,
                           ch_error *err)
{
    undo_state *state = host->state;
    ch_job *job = &state->job;
    if (!job->pid)
        return 0;
    host->watch(host, job->pipes[0], NULL, NULL);
    if (helper_finish(host, job, NULL, err) < 0)
        warn_uncounted(host, err);
    if (state->has_count_lock)
        ch_close(&state->count_lock);
    state->has_count_lock = false;
    return 0;
}

static bool start_counting(const ch_host *host, const ch_plan *plan)
{
    undo_state *state = host->state;
    ch_error err;
    (void)finish_counting(host, -1, NULL, &err);
    CH_AUTO char *runs = ch_path_join(store_for_run(host), "runs");
    if (!state->has_owner_lock || !ch_exists(runs))
        return false;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    CH_AUTO_STRVEC ch_strvec fields = {0};
    ch_strvec_pushf(&fields, "owner=%s", host->place(plan)->id);
    ch_strvec_push(&fields, "prune=1");
    if (host->place(plan)->name)
        ch_strvec_pushf(&fields, "until=%lld",
                        (long long)now.tv_sec * 1000 + now.tv_nsec / 1000000);
    if (helper_start(host, "end", store_for_run(host), &fields, &state->job, &err) == 0)
        return true;
    warn_uncounted(host, &err);
    return false;
}

/* The monitor must not block for long, because it also runs the guards. So if the count takes more
 * than COUNT_WAIT_MS, the monitor's event loop calls finish_counting() when the helper has
 * output. */
void snapshot_after_commands(const ch_host *host, const ch_plan *plan)
{
    if (!start_counting(host, plan))
        return;
    undo_state *state = host->state;
    state->count_lock = lock_count(host, plan, LOCK_EX | LOCK_NB);
    state->has_count_lock = state->count_lock >= 0;
    struct pollfd output = {state->job.pipes[0], POLLIN};
    ch_error err;
    if (poll(&output, 1, COUNT_WAIT_MS) > 0)
        (void)finish_counting(host, output.fd, NULL, &err);
    else
        host->watch(host, output.fd, finish_counting, NULL);
}

void snapshot_stop(const ch_host *host, const ch_plan *plan)
{
    undo_state *state = host->state;
    ch_error err;
    if (!state->has_owner_lock)
        return;
    if (!host->place(plan)->name)
        ch_job_cancel(&state->job); /* a snapshot is only still running if the start failed */
    if (start_counting(host, plan))
        (void)finish_counting(host, -1, NULL, &err);
    CH_AUTO char *path = owner_lock_path(store_for_run(host), host->place(plan));
    (void)unlink(path);
    ch_close(&state->owner_lock);
    state->has_owner_lock = false;
}

/* Only removes the killed run's lock file. The helper finishes that run's snapshot the next time
 * that it works on the store. */
void snapshot_recover(CH_UNUSED const ch_host *host, const ch_place *dead)
{
    CH_AUTO_STRVEC ch_strvec scope = {0};
    ch_error unreadable;
    if (fields_read(dead->folder, SCOPE_FILE, &scope, &unreadable) <= 0 ||
        !field_text(&scope, "store"))
        return;
    CH_AUTO char *path = owner_lock_path(field_text(&scope, "store"), dead);
    (void)unlink(path);
}
