/*
 * Opens, fills, fetches from and closes the volume that holds the copies of a sandbox's mounts. The
 * runtime creates the volume and connects us to copy-peer in it, and copy-files moves the files.
 */
#include "copy.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/builtin.h"
#include "monitor/loop.h"
#include "plan/place.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "plan/session.h"
#include "records.h"
#include "settings/settings.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#include <signal.h>
#include <time.h>

/* This file is in the place's folder while its volume is open. `enum line` lists its lines. */
#define OPEN_RECORD "volume"
/* This file is in the records folder while the volume may hold changes that we have not fetched:
 * from the moment that a command may run until the last fetch. */
#define UNCOLLECTED "uncollected"

enum line {
    LINE_VERSION,
    LINE_RUNTIME,
    LINE_ARCHITECTURE,
    LINE_RECORDS,
    LINE_COUNT
};

enum {
    RECORD_LIMIT = 16 << 10,
    COMPLAINT_LIMIT = 1000,
    SOCKET_BUFFER = 1 << 20,
    /* For a volume with no changes to fetch, as a side plan's. */
    SIDE_KEEP_SECONDS = 10 * 60,
    GIVE_UP_SECONDS = 60 * 24 * 60 * 60, /* then a volume that was not recovered is forgotten */
};

struct volume {
    ch_place place;
    const struct plugin *runtime;
    const char *records;
    ch_volume details;
    /* The connection to the peer. It stays open, which tells the other side that we are alive. */
    int fd, errors;
    pid_t child;
    bool answered;
};

static struct list volumes;
static bool fetching_all;

static const char *open_record(const ch_place *place)
{
    return keep("%s/" OPEN_RECORD, place->folder);
}

static const char *uncollected_mark(const char *records)
{
    return keep("%s/" UNCOLLECTED, records);
}

static const char *records_of(const ch_place *place)
{
    return keep("%s/copies", place->lasting ? place->lasting : place->folder);
}

static struct volume *new_volume(const ch_place *place, const struct plugin *runtime,
                                 const char *architecture, const char *records)
{
    struct volume *volume = keep_alloc(sizeof *volume);
    *volume = (struct volume){
        .place = *place,
        .runtime = runtime,
        .records = records,
        .details = {sizeof(ch_volume), keep("%s/copy-peer-%s", paths.libexec, architecture)},
        .fd = -1,
        .errors = -1};
    list_add(&volumes, volume);
    return volume;
}

/* Gives 1 and the place's volume, or 0 if it has none that is open. */
static int find_volume(const ch_place *place, struct volume **volume, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRVEC ch_strvec lines = {0};
    int found = ch_read_file(open_record(place), RECORD_LIMIT, &text, err);
    if (found <= 0)
        return found;
    EACH (struct volume, known, &volumes) {
        *volume = known;
        if (ch_equal(known->place.id, place->id))
            return 1;
    }
    ch_strvec_split(&lines, ch_strbuf_text(&text), "\n");
    if (lines.count != LINE_COUNT || !ch_equal(lines.items[LINE_VERSION], RECORDS_VERSION))
        return ch_fail(err, "%s was not written by this version of copilot_here",
                       open_record(place));
    const struct plugin *runtime = loader_find(CH_KIND_RUNTIME, lines.items[LINE_RUNTIME]);
    if (!runtime || !runtime->runtime->find_volume)
        return ch_fail(err, "it ran on %s; install that plugin again", lines.items[LINE_RUNTIME]);
    *volume = new_volume(place, runtime, lines.items[LINE_ARCHITECTURE],
                         keep_copy(lines.items[LINE_RECORDS]));
    return 1;
}

/* ---- The connection -------------------------------------------------------------------------- */

static void disconnect(struct volume *volume)
{
    if (volume->fd >= 0)
        loop_watch(builtin_host(), volume->fd, NULL, NULL);
    ch_close(&volume->fd);
    ch_close(&volume->errors);
    if (volume->child > 0) {
        kill(volume->child, SIGKILL);
        ch_wait(volume->child);
    }
    volume->child = 0;
    volume->answered = false;
}

static int connect_to_peer(struct volume *volume, ch_error *err)
{
    const struct plugin *runtime = volume->runtime;
    const char *name = keep("peer-errors-%ld", (long)getpid());
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int theirs = ends[1];
    volume->fd = ends[0];
    for (int i = 0; i < 2; i++) /* only for speed */
        (void)setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    volume->errors = ch_open_below(volume->place.folder, name, O_RDWR | O_CREAT, 0600, err);
    (void)unlink(keep("%s/%s", volume->place.folder, name));
    if (volume->errors < 0)
        return -1;
    return runtime->runtime->serve_volume(&runtime->host, &volume->place, &volume->details, theirs,
                                          volume->errors, &volume->child, err);
}

static int run_copy_files(const struct volume *volume, const char *step, ch_strbuf *output,
                          ch_error *err)
{
    CH_AUTO_FD int nowhere = session_is_quiet() ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    const int more[] = {volume->fd, nowhere >= 0 ? nowhere : STDERR_FILENO};
    ch_process process = {.argv =
                              CH_LIST(keep("%s/copy-files", paths.libexec), step, volume->records,
                                      volume->answered ? NULL : volume->details.program),
                          .more = more,
                          .more_count = volume->fd >= 0 ? CH_COUNT(more) : 0,
                          .own_session = true,
                          .tied = true};
    return ch_run(&process, 0, output, err) == 0 ? 0 : -1;
}

static void show_warnings(ch_strbuf *warnings)
{
    if (warnings->length && *ch_trim(warnings->data))
        ui_say(CH_LEVEL_WARNING, "%s", warnings->data);
}

/* Runs a step of copy-files that talks to the peer, and connects first if need be. */
static int exchange(struct volume *volume, const char *step, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf warnings = {0};
    int64_t start = ch_now_ms();
    if ((volume->fd >= 0 || connect_to_peer(volume, err) == 0) &&
        run_copy_files(volume, step, &warnings, err) == 0) {
        volume->answered = true;
        ui_say(CH_LEVEL_DEBUG, "copying: %s took %lld ms", step, (long long)(ch_now_ms() - start));
        show_warnings(&warnings);
        return 0;
    }
    char complaint[COMPLAINT_LIMIT + 1] = "";
    if (pread(volume->errors, complaint, COMPLAINT_LIMIT, 0) > 0)
        ch_error_suffix(err, " (%s)", ch_trim(complaint));
    disconnect(volume);
    return -1;
}

/* The connection may have broken while it was idle, so a new one gets a try too. */
static int fetch(struct volume *volume, ch_error *err)
{
    bool was_connected = volume->fd >= 0;
    if (exchange(volume, "fetch", err) == 0 ||
        (was_connected && exchange(volume, "fetch", err) == 0))
        return 0;
    return ch_fail_within(err, "cannot fetch the changes from %s", volume->runtime->info->name);
}

static int on_hangup(const ch_host *host, int fd, void *data, ch_error *err);

static void watch_connection(struct volume *volume)
{
    if (volume->fd >= 0)
        loop_watch(builtin_host(), volume->fd, on_hangup, volume);
}

/* Reconnects and fetches. Without a connection, the other side would assume that the run has died,
 * and would remove its volume after `keep_seconds`. */
static int on_hangup(CH_UNUSED const ch_host *host, CH_UNUSED int fd, void *data, ch_error *err)
{
    struct volume *volume = data;
    disconnect(volume);
    int result = fetch(volume, err);
    watch_connection(volume);
    return result;
}

/* ---- A run ----------------------------------------------------------------------------------- */

static bool has_changes_to_collect(const ch_plan *plan)
{
    PLAN_EACH (ch_mount, mount, plan)
        if (mount->travel == CH_TRAVEL_COPY_IN_AND_BACK)
            return true;
    return false;
}

static int begin(ch_plan *plan, const struct plugin *runtime, const char *architecture,
                 ch_error *err)
{
    const ch_runtime_ops *ops = runtime->runtime;
    const char *name = runtime->info->name;
    if (!ops->open_volume || !ops->serve_volume || !ops->find_volume || !ops->close_volume)
        return ch_fail(err,
                       "the runtime %s needs copies of the files, but does not implement the "
                       "volume operations",
                       name);
    struct volume *volume =
        new_volume(&plan->place, runtime, architecture, records_of(&plan->place));
    copy_choose_travel(plan, runtime);
    bool collects = has_changes_to_collect(plan);
    uint64_t seconds = collects ? settings_value("remote.keep")->number : SIDE_KEEP_SECONDS;
    volume->details.keep_seconds = seconds < UINT32_MAX ? (uint32_t)seconds : UINT32_MAX;
    if (access(volume->details.program, R_OK) < 0)
        return ch_fail_errno(err, "cannot use %s", volume->details.program);
    const char *record =
        keep(RECORDS_VERSION "\n%s\n%s\n%s\n", name, architecture, volume->records);
    if (copy_write_trees(plan, volume->records, err) < 0 ||
        ch_write_file(open_record(&plan->place), record, 0600, false, err) < 0 ||
        ops->open_volume(&runtime->host, plan, &volume->details, err) < 0)
        return -1;
    if (exchange(volume, "send", err) < 0)
        return ch_fail_within(err, "cannot copy the files to %s", name);
    watch_connection(volume);
    return collects ? ch_write_file(uncollected_mark(volume->records), "", 0600, false, err) : 0;
}

/* ch_run() gives up when a blocked signal is pending, so blocking these signals lets the user
 * interrupt a slow start. */
int copy_begin(ch_plan *plan, const struct plugin *runtime, const char *architecture, ch_error *err)
{
    if (!runtimes_needs_copies(runtime))
        return 0;
    sigset_t ending;
    sigset_t before;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGHUP);
    sigprocmask(SIG_BLOCK, &ending, &before);
    int result = begin(plan, runtime, architecture, err);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

int copy_update(const ch_place *place, ch_error *err)
{
    struct volume *volume;
    CH_AUTO_STRBUF ch_strbuf changed = {0};
    int found = find_volume(place, &volume, err);
    if (found <= 0)
        return found;
    bool was_connected = volume->fd >= 0;
    if (run_copy_files(volume, "compare", &changed, err) < 0 ||
        (changed.length && exchange(volume, "update", err) < 0))
        return ch_fail_within(err, "cannot copy your changes to %s", volume->runtime->info->name);
    if (!was_connected)
        disconnect(volume);
    return 0;
}

int copy_fetch(const ch_place *place, ch_error *err)
{
    struct volume *volume;
    int found = find_volume(place, &volume, err);
    if (found <= 0 || !ch_exists(uncollected_mark(volume->records)))
        return found < 0 ? -1 : 0;
    int result = fetch(volume, err);
    watch_connection(volume);
    return result;
}

static bool is_named(const struct volume *volume)
{
    return !ch_skip_prefix(volume->records, volume->place.folder);
}

static int collect(struct volume *volume, ch_error *err)
{
    const struct plugin *runtime = volume->runtime;
    const char *mark = uncollected_mark(volume->records);
    if (!ch_exists(mark))
        return 0;
    if (fetch(volume, err) == 0)
        return unlink(mark) < 0 ? ch_fail_errno(err, "cannot remove %s", mark) : 0;
    ch_error unreachable;
    CH_AUTO_STRBUF ch_strbuf warnings = {0};
    if (runtime->runtime->find_volume(&runtime->host, &volume->place, &unreachable) != 0 ||
        run_copy_files(volume, "apply", &warnings, err) < 0)
        return -1;
    show_warnings(&warnings);
    if (is_named(volume)) /* its next start finds them on its volume */
        return 0;
    ui_say(CH_LEVEL_WARNING,
           "the sandbox of the run %s is gone from %s, with any changes that had not been fetched",
           volume->place.id, runtime->info->name);
    (void)unlink(mark);
    return 0;
}

static int close_volume(struct volume *volume, ch_error *err)
{
    const struct plugin *runtime = volume->runtime;
    int result = collect(volume, err);
    disconnect(volume);
    if (result < 0 && is_named(volume))
        return ch_fail_adding(err,
                              "\nNothing is lost: the sandbox's next start fetches the changes");
    if (result < 0)
        return ch_fail_adding(err,
                              "\nThe changes are kept there for %s. To get them, run: copilot_here "
                              "--runtime %s --fetch-changes",
                              settings_value("remote.keep")->text, runtime->info->name);
    if (runtime->runtime->close_volume(&runtime->host, &volume->place, err) < 0)
        return -1;
    (void)unlink(open_record(&volume->place));
    return 0;
}

int copy_end(const ch_place *place, ch_error *err)
{
    struct volume *volume;
    int found = find_volume(place, &volume, err);
    return found <= 0 ? found : close_volume(volume, err);
}

bool copy_is_open(const ch_place *place)
{
    return ch_exists(open_record(place));
}

bool copy_has_uncollected(const ch_place *place)
{
    return ch_exists(uncollected_mark(records_of(place)));
}

/* ---- After a run that was cut off ------------------------------------------------------------ */

static bool is_long_forgotten(const ch_place *place)
{
    struct stat status;
    return stat(open_record(place), &status) == 0 && time(NULL) - status.st_mtime > GIVE_UP_SECONDS;
}

/* A run on this machine must not wait for another machine that may be out of reach. */
int copy_recover(const ch_place *dead, ch_error *err)
{
    struct volume *volume;
    int found = find_volume(dead, &volume, err);
    if (found == 0)
        return 0;
    const struct plugin *runtime = found > 0 ? volume->runtime : NULL;
    if (runtime &&
        (fetching_all || (runtime == runtimes_chosen() && runtimes_needs_copies(runtime)))) {
        if (close_volume(volume, err) == 0)
            return 0;
    } else if (runtime) {
        (void)ch_fail(err, "its sandbox was on %s; run copilot_here --runtime %s --fetch-changes",
                      runtime->info->name, runtime->info->name);
    }
    return is_long_forgotten(dead) && unlink(open_record(dead)) == 0 ? 0 : -1;
}

int copy_fetch_command(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                       CH_UNUSED const char *argument, ch_error *err)
{
    size_t failed = 0;
    fetching_all = true;
    place_clear_dead();
    EACH (const struct volume, volume, &volumes)
        failed += copy_is_open(&volume->place);
    if (failed)
        return ch_fail(err, "%zu of %zu runs could not be reached; try again later", failed,
                       volumes.count);
    ui_print("%s", volumes.count ? "No run has changes left on another machine now."
                                 : "No run that was cut off has changes on another machine.");
    return 0;
}
