/* Turns "this path must not change" into mounts and sentinels. */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>

enum {
    LINK_LIMIT = 40
};

/* Where the mount lets the sandbox change the path, or NULL. A mount of just that path is the
 * user's wish. */
static char *writable_at(const ch_host *host, const ch_plan *plan, const ch_mount *mount,
                         const char *path)
{
    if (mount->access != CH_ACCESS_READ_WRITE || !tree_is_live(mount) ||
        ch_equal(path, mount->source))
        return NULL;
    return tree_target_through(host, plan, mount, path);
}

bool cover_is_open(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *target = writable_at(host, plan, mount, path);
        if (target)
            return true;
    }
    return false;
}

static void post_sentinel(const ch_host *host, const ch_plan *plan, const char *path,
                          const char *link)
{
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *target = writable_at(host, plan, mount, path);
        if (target)
            sentinel_add(host, mount->source, ch_path_below(path, mount->source), link);
    }
}

char *cover_way(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_AUTO_STRBUF ch_strbuf left = {0};
    ch_strbuf_puts(&left, path);
    char *done = ch_copy("/");
    for (int links = 0; left.length;) {
        ch_strbuf_consume(&left, strspn(left.data, "/"));
        CH_AUTO char *next = ch_format("%s/%.*s", done, (int)strcspn(left.data, "/"), left.data);
        ch_strbuf_consume(&left, strcspn(left.data, "/"));
        CH_AUTO char *here = ch_path_normalise(next);
        char link[PATH_MAX] = "";
        ssize_t length = readlink(here, link, sizeof link - 1);
        if (length < 0 && errno == EACCES)
            break; /* the sandbox could open this folder again, so it stands for all that is in it
                    */
        if (length < 0 || ++links > LINK_LIMIT) {
            free(done);
            done = CH_TAKE(here);
            continue;
        }
        post_sentinel(host, plan, here, link);
        CH_AUTO char *rest = ch_strbuf_take(&left);
        ch_strbuf_printf(&left, "%s%s", link, rest);
        if (link[0] == '/')
            done[1] = '\0';
    }
    return done;
}

int cover_path(const ch_host *host, ch_plan *plan, const char *path, if_missing missing,
               ch_error *err)
{
    CH_AUTO char *real = cover_way(host, plan, path);
    bool fill = missing == MISSING_FILL && ch_equal(real, path);
    if (!fill && access(real, F_OK) < 0) {
        if (missing != MISSING_IGNORE && !ch_exists(real))
            post_sentinel(host, plan, real, NULL);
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

int cover_named(const ch_host *host, ch_plan *plan, const char *base, const char *name,
                if_missing missing, ch_error *err)
{
    CH_AUTO char *path = ch_path_expand(name, host->paths->home, base);
    return cover_path(host, plan, path, missing, err);
}

char *cover_seen_at(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_mount, mount, host, plan) {
        char *target = tree_is_users(mount) ? tree_target_through(host, plan, mount, path) : NULL;
        if (target)
            return target;
    }
    return NULL;
}

int cover_with_text(const ch_host *host, ch_plan *plan, const char *path, const char *target,
                    const char *text, ch_error *err)
{
    ch_strvec *pointers = &((git_state *)host->state)->pointers;
    CH_AUTO char *source = ch_format("%s/git/%zu", host->place(plan)->share, pointers->count);
    ch_strvec_push(pointers, text);
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_COVER,
                  .entry.flags = CH_ENTRY_PENDING, .source = source, .target = target,
                  .access = CH_ACCESS_READ_ONLY, .stands_for = path);
}
