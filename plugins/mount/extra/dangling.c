/* Warns about symlinks that work on the host but are broken in the sandbox, such as those into a
 * dotfiles folder. We never mount their targets unasked, since a sandbox could have made them. */
#include "mount/extra/extra.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

#include <dirent.h>
#include <limits.h>

/* Only the top of a mount is searched, so that a large one does not slow the start. */
enum {
    FOLDER_LIMIT = 48, /* folders searched in one mount */
    NAME_LIMIT = 200,  /* entries read in one folder */
    CROWDED = 24,      /* if a folder has more subfolders than this, they are searched last */
    LINE_LIMIT = 3     /* warnings in the banner */
};

typedef struct search {
    const ch_host *host;
    ch_plan *plan;
    const ch_mount *mount;
    /* the queue, and the folders put off until last; relative to the mount */
    ch_strvec folders, later;
    ch_strvec advice; /* the mounts that were suggested */
} search;

static int check_symlink(search *s, const char *relative, ch_error *err)
{
    const ch_host *host = s->host;
    CH_AUTO char *path = ch_path_join(s->mount->source, relative);
    CH_AUTO char *inside = ch_path_join(s->mount->target, relative);
    CH_AUTO char *folder = ch_path_parent(inside);
    CH_AUTO char *real = realpath(path, NULL);
    char text[PATH_MAX] = "";
    if (!real || readlink(path, text, sizeof text - 1) < 0)
        return 0;
    CH_AUTO char *joined = text[0] == '/' ? ch_copy(text) : ch_path_join(folder, text);
    CH_AUTO char *wanted = ch_path_normalise(joined);
    if (ch_is_system_path(wanted) || ch_plan_shows(host, s->plan, wanted))
        return 0;
    CH_AUTO char *usual = ch_usual_sandbox_path(host->paths->home, real);
    CH_AUTO char *spec = ch_equal(wanted, real) || ch_equal(wanted, usual)
                             ? ch_copy(real)
                             : ch_format("%s:%s", real, wanted);
    if (s->advice.count >= LINE_LIMIT || ch_list_has(ch_strvec_list(&s->advice), spec))
        return 0;
    ch_strvec_push(&s->advice, spec);
    CH_AUTO char *line = ch_format(
        "The symlink %s leads outside the sandbox; if you made it, pass --mount %s", path, spec);
    CH_AUTO char *shown = ch_printable(line, false);
    return CH_ADD(host, s->plan, err, ch_note, .text = shown);
}

static int search_folder(search *s, const char *relative, ch_error *err)
{
    int fd = ch_open_below(s->mount->source, relative, O_RDONLY | O_DIRECTORY, 0, &(ch_error){0});
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    CH_AUTO_STRVEC ch_strvec inner = {0};
    int result = 0;
    const struct dirent *item;
    for (int seen = 0; folder && !result && seen < NAME_LIMIT && (item = readdir(folder)); seen++) {
        CH_AUTO char *path = ch_format("%s%s%s", relative, *relative ? "/" : "", item->d_name);
        if (item->d_type == DT_LNK)
            result = check_symlink(s, path, err);
        else if (item->d_type == DT_DIR && item->d_name[0] != '.')
            ch_strvec_push(&inner, path);
    }
    if (folder)
        closedir(folder);
    ch_strvec_extend(*relative && inner.count > CROWDED ? &s->later : &s->folders,
                     ch_strvec_list(&inner));
    return result;
}

static int search_mount(search *s, ch_error *err)
{
    int result = 0;
    ch_strvec_push(&s->folders, "");
    for (size_t i = 0; result == 0 && i < FOLDER_LIMIT && i < s->folders.count; i++) {
        result = search_folder(s, s->folders.items[i], err);
        if (i + 1 == s->folders.count) {
            ch_strvec_extend(&s->folders, ch_strvec_list(&s->later));
            ch_strvec_free(&s->later);
        }
    }
    ch_strvec_free(&s->folders);
    ch_strvec_free(&s->later);
    return result;
}

int dangling_note_symlinks(const ch_host *host, ch_plan *plan, ch_error *err)
{
    search s = {.host = host, .plan = plan};
    int result = 0;
    CH_EACH (ch_mount, mount, host, plan) {
        s.mount = mount;
        if (result == 0 && mount->access != CH_ACCESS_HIDDEN &&
            (ch_equal(mount->entry.role, CH_ROLE_EXTRA) ||
             ch_equal(mount->entry.role, CH_ROLE_STATE)))
            result = search_mount(&s, err);
    }
    ch_strvec_free(&s.advice);
    return result;
}
