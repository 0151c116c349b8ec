/*
 * A mount over a file is gone when the host replaces that file, as editors and `git config` do.
 * The watch is set before the sandbox starts, so that no such change is missed.
 */
#include "mount/guard/guard.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

struct cover {
    const ch_mount *mount;
    const char *root; /* the source of the mount that it lies in */
    char *path;       /* the host's file under it */
};

static int watch_cover(guard_state *state, size_t index, ch_error *err)
{
    const struct cover *cover = &state->covers[index];
    return tree_watch_add(&state->watch, cover->root, ch_path_below(cover->path, cover->root),
                          index, err);
}

static int cover_changed(const ch_host *host, bool *changed, ch_error *err)
{
    guard_state *state = host->state;
    bool paused = false;
    for (size_t i = 0; i < state->cover_count; i++) {
        const struct cover *cover = &state->covers[i];
        /* A folder that is covered again buries the mounts that were in it. */
        for (size_t above = 0; above < i && !changed[i]; above++)
            changed[i] = changed[above] &&
                         ch_path_below(cover->mount->target, state->covers[above].mount->target);
        if (!changed[i])
            continue;
        if (watch_cover(state, i, err) < 0)
            return -1;
        if (!ch_exists(cover->path))
            continue;
        ch_error unable; /* covering at once is still better than stopping */
        paused = paused || host->pause(host, state->sandbox, true, &unable) == 0;
        if (host->cover(host, state->sandbox, cover->mount, err) < 0 && ch_exists(cover->path))
            return ch_fail_within(err,
                                  "the sandbox was stopped, since %s was replaced and cannot be "
                                  "covered again; start it anew",
                                  cover->path);
        host->say(host, CH_LEVEL_DEBUG, "covered %s again", cover->path);
    }
    return paused ? host->pause(host, state->sandbox, false, err) : 0;
}

static int on_news(const ch_host *host, CH_UNUSED int fd, CH_UNUSED void *data, ch_error *err)
{
    guard_state *state = host->state;
    CH_AUTO bool *changed = ch_alloc(state->cover_count * sizeof(bool));
    tree_watch_read(&state->watch, changed);
    return memchr(changed, true, state->cover_count) ? cover_changed(host, changed, err) : 0;
}

/* The frozen plan has parents first, which is also the order for covering again. */
int vigil_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    guard_state *state = host->state;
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
        state->covers = ch_resize(state->covers, state->cover_count + 1, sizeof *state->covers);
        state->covers[state->cover_count++] = (struct cover){mount, holder->source, CH_TAKE(path)};
        if (watch_cover(state, state->cover_count - 1, err) < 0)
            return -1;
    }
    return 0;
}

int vigil_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    guard_state *state = host->state;
    if (!state->watch.open)
        return 0;
    state->sandbox = sandbox;
    host->watch(host, state->watch.fd, on_news, NULL);
    return on_news(host, state->watch.fd, NULL, err);
}

void vigil_stop(const ch_host *host)
{
    guard_state *state = host->state;
    tree_watch_close(host, &state->watch);
    while (state->cover_count)
        free(state->covers[--state->cover_count].path);
    free(CH_TAKE(state->covers));
}
