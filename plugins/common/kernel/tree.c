/* Writes the skeleton files and the list of mounts from which start.c builds a sandbox's root. */
#include "tree.h"

#include "common/sandbox/etc.h"
#include "layout.h"
#include "util/file.h"
#include "util/path.h"

static int make_symlink(const char *folder, const char *path, const char *target, ch_error *err)
{
    CH_AUTO char *link = ch_path_join(folder, path + (path[0] == '/'));
    CH_AUTO char *parent = ch_path_parent(link);
    if (ch_make_folders(parent, 0755, err) < 0)
        return -1;
    return symlink(target, link) < 0 ? ch_fail_errno(err, "cannot make %s", link) : 0;
}

static int write_text(const struct tree *tree, const char *path, const char *text, ch_error *err)
{
    return ch_write_below(tree->skeleton, path, text, strlen(text), 0644, false, err);
}

static int add_system_files(const struct tree *tree, const struct system *system, ch_error *err)
{
    for (size_t i = 0; i < system->links.count; i += 2)
        if (make_symlink(tree->skeleton, system->links.items[i + 1], system->links.items[i], err) <
            0)
            return -1;
    if (make_symlink(tree->skeleton, "var/run", "../run", err) < 0)
        return -1;
    return write_text(tree, "etc/nsswitch.conf", ETC_NAME_SERVICES, err);
}

int tree_begin(struct tree *tree, const ch_place *place, const char *name, const char *image,
               const struct system *system, bool online, ch_error *err)
{
    tree->folder = ch_path_join(place->folder, name);
    tree->skeleton = ch_path_join(tree->folder, LAYOUT_SKELETON);
    CH_EACH_STRING (path, CH_LIST("proc", "sys", "dev", "tmp", "run", "var/tmp", "etc")) {
        CH_AUTO char *folder = ch_path_join(tree->skeleton, path);
        if (ch_make_folders(folder, 0755, err) < 0)
            return -1;
    }
    CH_AUTO char *hosts = etc_hosts(online);
    CH_AUTO char *resolver = etc_resolver(online);
    if (write_text(tree, "etc/hosts", hosts, err) < 0 ||
        write_text(tree, "etc/resolv.conf", resolver, err) < 0 ||
        make_symlink(tree->skeleton, "etc/mtab", "../proc/self/mounts", err) < 0)
        return -1;
    return image ? make_symlink(tree->folder, LAYOUT_IMAGE, image, err)
                 : add_system_files(tree, system, err);
}

int tree_add(struct tree *tree, const char *access, const char *source, const char *target,
             ch_error *err)
{
    CH_AUTO char *real = realpath(source, NULL);
    if (!real)
        return ch_fail_errno(err, "cannot find %s", source);
    /* The fields are in the order of enum mount_field, in common/engine/mount_list.h. */
    CH_EACH_STRING (field, CH_LIST(access, real, "", target, "", ""))
        ch_strbuf_add(&tree->mounts, field, strlen(field) + 1);
    return 0;
}

int tree_write_strings(const char *skeleton, const char *path, const char *const *strings,
                       ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_EACH_STRING (string, strings)
        ch_strbuf_add(&bytes, string, strlen(string) + 1);
    return ch_write_below(skeleton, path + 1, ch_strbuf_text(&bytes), bytes.length, 0644, false,
                          err);
}

int tree_finish(const struct tree *tree, ch_error *err)
{
    return ch_write_below(tree->folder, LAYOUT_MOUNTS, tree->mounts.data, tree->mounts.length, 0600,
                          false, err);
}

void tree_free(struct tree *tree)
{
    free(tree->folder);
    free(tree->skeleton);
    ch_strbuf_free(&tree->mounts);
}
