/*
 * A mount over a file is gone when the host replaces that file, as editors and `git config` do.
 * This file notices that, pauses the sandbox, and mounts over the new file. The watch is set before
 * the sandbox starts, so that no such change is missed.
 */
#include "mount/guard/guard.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <poll.h>

enum {
    QUIET_MS = 25,           /* a burst of saves is over after this long without one */
    PAUSE_LIMIT_MS = 120000, /* for files that never stop being replaced */
};

struct watched_mount {
    const ch_mount *mount;
    const char *root; /* the source of the mount that it lies in */
    char *path;       /* the host's file under it */
};

static int add_watch(guard_state *state, size_t index, ch_error *err)
{
    const struct watched_mount *item = &state->watched[index];
    return tree_watch_add(&state->watch, item->root, ch_path_below(item->path, item->root), index,
                          err);
}

static bool has_any(const guard_state *state, const bool *flags)
{
    return memchr(flags, true, state->watched_count) != NULL;
}

/* Sets `changed[i]` for each watched file that changes within that time, or had changed before. */
static void collect_changes(guard_state *state, bool *changed, int milliseconds)
{
    int64_t end = ch_now_ms() + milliseconds;
    for (int64_t left; (left = end - ch_now_ms()) > 0;)
        if (poll(&(struct pollfd){.fd = state->watch.fd, .events = POLLIN}, 1, (int)left) > 0)
            tree_watch_read(&state->watch, changed);
    tree_watch_read(&state->watch, changed);
}

/* Mounts over each changed file that exists, all in one call. A new mount on a folder hides the
 * mounts inside it, so those are made again too. They directly follow it in the list. */
static int mount_again(const ch_host *host, bool *changed, ch_error *err)
{
    guard_state *state = host->state;
    CH_AUTO const ch_mount **mounts = ch_alloc((state->watched_count + 1) * sizeof(ch_mount *));
    size_t count = 0;
    const char *remounted_folder = NULL;
    const char *first = NULL;
    for (size_t i = 0; i < state->watched_count; i++) {
        const struct watched_mount *item = &state->watched[i];
        if (remounted_folder && ch_path_below(item->mount->target, remounted_folder))
            changed[i] = true;
        else if (changed[i])
            remounted_folder = item->mount->target;
        if (changed[i] && add_watch(state, i, err) < 0)
            return -1;
        if (changed[i] && ch_exists(item->path)) {
            mounts[count++] = item->mount;
            first = first ? first : item->path;
        }
    }
    if (count && host->cover_all(host, state->sandbox, mounts, err) < 0)
        return ch_fail_within(err,
                              "the sandbox was stopped, since %s%s was replaced and cannot be "
                              "covered again; start it anew",
                              first, count > 1 ? " (among others)" : "");
    host->say(host, CH_LEVEL_DEBUG, "covered %zu files again", count);
    return 0;
}

/* Mounts again until no more files change. A failure is final only if nothing changed meanwhile,
 * since replacing a file during the mount can make it fail. */
static int catch_up(const ch_host *host, bool *changed, bool paused, ch_error *err)
{
    guard_state *state = host->state;
    CH_AUTO bool *later = ch_alloc(state->watched_count * sizeof(bool));
    int64_t deadline = ch_now_ms() + PAUSE_LIMIT_MS;
    collect_changes(state, changed, paused ? QUIET_MS : 0);
    while (ch_now_ms() < deadline) {
        int result = mount_again(host, changed, err);
        memset(later, false, state->watched_count);
        collect_changes(state, later, paused ? QUIET_MS : 0);
        if (!has_any(state, later))
            return result;
        for (size_t i = 0; i < state->watched_count; i++)
            changed[i] = later[i] || (result < 0 && changed[i]);
    }
    return ch_fail(err,
                   "the sandbox was stopped, since hidden or read-only files kept being replaced "
                   "for %d seconds; end the program that does so, or hide their folder instead",
                   PAUSE_LIMIT_MS / 1000);
}

static int on_change(const ch_host *host, CH_UNUSED int fd, CH_UNUSED void *data, ch_error *err)
{
    guard_state *state = host->state;
    CH_AUTO bool *changed = ch_alloc(state->watched_count * sizeof(bool));
    tree_watch_read(&state->watch, changed);
    if (!has_any(state, changed))
        return 0;
    ch_error ignored; /* mounting without a pause is better than stopping the sandbox */
    bool paused = host->pause(host, state->sandbox, true, &ignored) == 0;
    if (catch_up(host, changed, paused, err) < 0)
        return -1;
    return paused ? host->pause(host, state->sandbox, false, err) : 0;
}

/* The frozen plan has parents first, which is also the order for mounting again. */
int watcher_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    guard_state *state = host->state;
    if (host->copies_files(host)) /* what the host saves later does not reach the sandbox */
        return 0;
    if (!TREE_CAN_WATCH && state->hidden.count)
        host->say(host, CH_LEVEL_WARNING, "a hidden file that you save during the run may show");
    CH_EACH (ch_mount, mount, host, plan) {
        const ch_mount *holder = NULL;
        if (mount->access == CH_ACCESS_READ_WRITE ||
            (!ch_equal(mount->entry.role, CH_ROLE_COVER) && !tree_is_users(mount)))
            continue;
        CH_AUTO char *path = tree_path_under(host, plan, mount, &holder);
        if (!path || holder->access == CH_ACCESS_HIDDEN ||
            ch_equal(holder->entry.role, CH_ROLE_HOME))
            continue;
        state->watched =
            ch_resize(state->watched, state->watched_count + 1, sizeof *state->watched);
        state->watched[state->watched_count++] =
            (struct watched_mount){mount, holder->source, CH_TAKE(path)};
        if (add_watch(state, state->watched_count - 1, err) < 0)
            return -1;
    }
    return 0;
}

int watcher_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    guard_state *state = host->state;
    if (!state->watch.open)
        return 0;
    state->sandbox = sandbox;
    host->watch(host, state->watch.fd, on_change, NULL);
    return on_change(host, state->watch.fd, NULL, err);
}

void watcher_stop(const ch_host *host)
{
    guard_state *state = host->state;
    tree_watch_close(host, &state->watch);
    while (state->watched_count)
        free(state->watched[--state->watched_count].path);
    free(CH_TAKE(state->watched));
}
