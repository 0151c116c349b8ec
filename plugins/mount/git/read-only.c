/* Stops the sandbox from changing a path. That takes a read-only mount or, for a symlink or a
 * missing path, a watch (watched-paths.c). */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* Where the mount lets the sandbox change the path, or NULL. If the user mounted exactly that path
 * as writable, it is left alone. */
static char *writable_at(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                         const char *path)
{
    if (mount->access != CH_ACCESS_READ_WRITE || !tree_is_live(mount) ||
        ch_equal(path, mount->source))
        return NULL;
    return tree_target_through(host, plan, mount, path);
}

bool sandbox_can_change(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *target = writable_at(host, plan, mount, path);
        if (target)
            return true;
    }
    return false;
}

static void watch_path(const ch_host *host, const ch_plan *plan, const char *path, const char *link)
{
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *target = writable_at(host, plan, mount, path);
        if (target)
            watched_paths_add(host, mount->source, ch_path_below(path, mount->source), link);
    }
}

char *resolve_and_watch(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_AUTO_STRVEC ch_strvec symlinks = {0};
    char *real = git_follow_path(path, &symlinks);
    for (size_t i = 0; i < symlinks.count; i += 2)
        watch_path(host, plan, symlinks.items[i], symlinks.items[i + 1]);
    return real;
}

int protect_path(const ch_host *host, ch_plan *plan, const char *path, if_missing missing,
                 ch_error *err)
{
    CH_AUTO char *real = resolve_and_watch(host, plan, path);
    bool fill = missing == MISSING_FILL && ch_equal(real, path);
    if (!fill && access(real, F_OK) < 0) {
        if (missing != MISSING_IGNORE && !ch_exists(real))
            watch_path(host, plan, real, NULL);
        return 0;
    }
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *target = writable_at(host, plan, mount, real);
        if (target && CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_COVER,
                             .entry.flags = fill ? CH_ENTRY_PENDING : 0, .source = real,
                             .target = target, .access = CH_ACCESS_READ_ONLY) < 0)
            return -1;
    }
    return 0;
}

int protect_named(const ch_host *host, ch_plan *plan, const char *base, const char *name,
                  if_missing missing, ch_error *err)
{
    CH_AUTO char *path = ch_path_expand(name, host->paths->home, base);
    return protect_path(host, plan, path, missing, err);
}

char *path_in_sandbox(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_mount, mount, host, plan) {
        char *target = tree_is_users(mount) ? tree_target_through(host, plan, mount, path) : NULL;
        if (target)
            return target;
    }
    return NULL;
}

int replace_with_text(const ch_host *host, ch_plan *plan, const char *path, const char *target,
                      const char *text, ch_error *err)
{
    ch_strvec *texts = &((git_state *)host->state)->replacement_texts;
    CH_AUTO char *source = ch_format("%s/git/%zu", host->place(plan)->share, texts->count);
    ch_strvec_push(texts, text);
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_COVER,
                  .entry.flags = CH_ENTRY_PENDING, .source = source, .target = target,
                  .access = CH_ACCESS_READ_ONLY, .stands_for = path);
}

static int protect_all(const ch_host *host, ch_plan *plan, const ch_strvec *paths,
                       if_missing missing, ch_error *err)
{
    CH_EACH_STRING (path, ch_strvec_list(paths))
        if (protect_path(host, plan, path, missing, err) < 0)
            return -1;
    return 0;
}

int protect_hooks(const ch_host *host, ch_plan *plan, const char *folder, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec hooks = {0};
    git_list_hooks(folder, &hooks);
    if (protect_path(host, plan, folder, MISSING_FILL, err) < 0)
        return -1;
    return protect_all(host, plan, &hooks, MISSING_KEEP_OUT, err);
}

int protect_config(const ch_host *host, ch_plan *plan, const git_config *config, const char *base,
                   ch_error *err)
{
    GIT_AUTO_PROGRAMS git_programs programs = {0};
    if (git_list_programs(config, host->paths->home, base, &programs, err) < 0 ||
        protect_all(host, plan, &programs.named, MISSING_KEEP_OUT, err) < 0)
        return -1;
    return protect_all(host, plan, &programs.guessed, MISSING_IGNORE, err);
}
