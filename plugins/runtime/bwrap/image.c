/* The sandbox's root is an overlay of the stored image and a folder of the run. bwrap creates mount
 * points while it can still reach the host's files, so it must never follow a symlink in the image.
 * The run's folder therefore masks any symlink on the path to a mount point with a real file or
 * folder. */
#include "image.h"

#include "descriptors.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* Looks for a component of `target` that has the wrong file type in the image, such as a symlink.
 * Returns the length of `target` up to the end of that component, or 0 if there is none. */
static size_t find_obstacle(const char *root, const char *target, bool folder)
{
    for (size_t length = 0; target[length];) {
        length += 1 + strcspn(target + length + 1, "/");
        CH_AUTO char *path = ch_format("%s%.*s", root, (int)length, target);
        struct stat status;
        if (lstat(path, &status) < 0)
            return 0;
        if (folder || target[length] ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
            return length;
    }
    return 0;
}

/* Creates a mount point in the overlay's top layer. This is needed even if the image has nothing in
 * the way, since the image's folder may be read-only. */
static int make_mount_point(const char *top, const char *target, bool folder, ch_error *err)
{
    CH_AUTO_FD int fd =
        ch_open_below(top, target + 1, O_RDONLY | O_CREAT | (folder ? O_DIRECTORY : 0),
                      folder ? 0755 : 0644, err);
    return fd < 0 ? -1 : 0;
}

static int make_mount_points(const ch_host *host, const ch_plan *plan, const char *root,
                             const char *top, ch_error *err)
{
    CH_EACH_STRING (folder, CH_LIST("/proc", "/dev", "/tmp", "/run", "/var/tmp"))
        if (make_mount_point(top, folder, true, err) < 0)
            return -1;
    CH_EACH_STRING (file, CH_LIST("/etc/hosts", "/etc/resolv.conf", ENTER_PATH))
        if (make_mount_point(top, file, false, err) < 0)
            return -1;
    const ch_mount *outermost = NULL;
    CH_EACH (ch_mount, mount, host, plan) {
        if (outermost && ch_path_below(mount->target, outermost->target))
            continue;
        outermost = mount;
        bool folder = ch_is_folder(mount->source);
        size_t obstacle = find_obstacle(root, mount->target, folder);
        /* To mask /bin for a mount at /bin/tool would take all of /bin away. */
        if (obstacle && mount->target[obstacle] && ch_equal(mount->entry.role, CH_ROLE_EXTRA))
            return ch_fail(err,
                           "%s: cannot mount at %s, since %.*s is a symlink or a file in the "
                           "image; choose another path in the sandbox",
                           mount->entry.origin, mount->target, (int)obstacle, mount->target);
        if (make_mount_point(top, mount->target, folder, err) < 0)
            return -1;
    }
    return 0;
}

int image_add_root(const ch_host *host, const ch_plan *plan, const stored_image *image,
                   ch_strvec *argv, ch_error *err)
{
    const char *changes = CH_FIRST(ch_image, host, plan)->changes;
    CH_AUTO char *own = ch_path_join(host->place(plan)->folder, "overlay");
    if (ch_make_folders(own, 0755, err) < 0 ||
        make_mount_points(host, plan, image->root, changes ? changes : own, err) < 0)
        return -1;
    ch_strvec_push(argv, "--overlay-src", image->root);
    if (changes)
        ch_strvec_push(argv, "--overlay", changes, own, "/");
    else
        ch_strvec_push(argv, "--overlay-src", own, "--ro-overlay", "/");
    return 0;
}
