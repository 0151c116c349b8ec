#include "symlinks.h"

#include "guest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>

static void make_symlink(const char *path, const char *target)
{
    ch_error ignored;
    char old[PATH_MAX] = "";
    bool is_symlink = readlink(path, old, sizeof old - 1) >= 0;
    if (ch_equal(old, target))
        return;
    /* A named sandbox keeps its home, and so the symlinks and mount points of its last start. */
    (void)(is_symlink ? unlink(path) : rmdir(path));
    CH_AUTO char *parent = ch_path_parent(path);
    if (ch_make_folders(parent, 0755, &ignored) < 0 ||
        (symlink(target, path) < 0 && errno != EEXIST))
        guest_fail("cannot make the symlink %s to %s in the sandbox", path, target);
}

void guest_make_symlinks(void)
{
    ch_error ignored; /* a plan with no such symlink has no list */
    CH_AUTO_STRBUF ch_strbuf list = {0};
    (void)ch_read_file(CH_SANDBOX_SHARE "/" GUEST_SYMLINKS_FILE, WIRE_ORDER_LIMIT, &list, &ignored);
    const char *path = NULL;
    EACH (text, &list) {
        if (path)
            make_symlink(path, text);
        path = path ? NULL : text;
    }
}
