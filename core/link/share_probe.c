/*
 * Checks that an engine sees the same files as we do. It mounts the folder that it has at a path.
 * In a virtual machine, or beside a development container, that may be another folder, most often
 * an empty one. So the guest is asked whether it finds a sample of the names that we see there.
 */
#include "private.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <dirent.h>

enum {
    SAMPLE_SIZE = 32,
    ATTEMPTS = 3, /* a name may be removed between our listing and the guest's check */
};

static void add_sample(ch_strbuf *paths, const ch_mount *mount, const char *name)
{
    CH_AUTO char *path = ch_path_join(mount->target, name);
    ch_strbuf_add(paths, path, strlen(path) + 1);
}

static void list_samples(DIR *folder, const ch_mount *mount, ch_strbuf *paths)
{
    rewinddir(folder);
    const struct dirent *item;
    for (int count = 0; count < SAMPLE_SIZE && (item = readdir(folder));) {
        if (!ch_equal(item->d_name, ".") && !ch_equal(item->d_name, "..")) {
            add_sample(paths, mount, item->d_name);
            count++;
        }
    }
}

/* Asks the guest to find the sample. Returns 0 or an errno value. An empty, writable folder has no
 * names to sample, so it gets a temporary subfolder as a marker. */
static int probe_once(struct link *link, DIR *folder, const ch_mount *mount)
{
    CH_AUTO_STRBUF ch_strbuf paths = {0};
    CH_AUTO char *marker = ch_format(".copilot_here-%s", link->place->id);
    list_samples(folder, mount, &paths);
    bool marked = !paths.length && mount->access == CH_ACCESS_READ_WRITE &&
                  mkdirat(dirfd(folder), marker, 0700) == 0;
    if (marked)
        add_sample(&paths, mount, marker);
    struct wire_header order = {WIRE_LOOK, link_new_id(link), 0, (uint32_t)paths.length};
    int cause = paths.length && link_ask(link, &order, paths.data, NULL) < 0 ? errno : 0;
    if (marked)
        (void)unlinkat(dirfd(folder), marker, AT_REMOVEDIR);
    return cause;
}

/* The place's own folders need no check: the guest has connected, so the engine sees them. */
static bool is_in_place(const ch_place *place, const char *path)
{
    return ch_path_below(path, place->folder) || ch_path_below(path, place->home) ||
           ch_path_below(path, place->share);
}

int link_check_mount(struct link *link, const ch_mount *mount, ch_error *err)
{
    DIR *folder = is_in_place(link->place, mount->source) ? NULL : opendir(mount->source);
    if (!folder)
        return 0;
    int cause = ENOENT;
    for (int attempt = 0; attempt < ATTEMPTS && cause == ENOENT; attempt++)
        cause = probe_once(link, folder, mount);
    closedir(folder);
    if (cause == ENOENT)
        return ch_fail(err,
                       "the engine cannot see the files in %s: it has another folder at that path. "
                       "Share the folder in the engine's settings, or move it under one that is "
                       "shared, such as your home",
                       mount->source);
    errno = cause;
    return cause ? ch_fail_errno(err, "cannot check %s in the sandbox", mount->target) : 0;
}
