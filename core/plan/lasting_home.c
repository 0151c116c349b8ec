#include "lasting_home.h"

#include "monitor/protocol.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>

enum {
    FILE_LIMIT = 64 << 20
};

struct update {
    const char *fresh, *lasting;
    cJSON *earlier, *copied; /* each path's digest, as copied by the last start and by this one */
};

/* A file or a symlink, reached without following any symlink. */
struct item {
    int folder;
    const char *name;
    struct stat status;
    ch_strbuf content;
    char *digest; /* NULL if it is missing; "" if it is not a readable file or a symlink */
};

static void item_free(struct item *item)
{
    ch_close(&item->folder);
    ch_strbuf_free(&item->content);
    free(item->digest);
}

static int open_parent(const char *root, const char *relative)
{
    ch_error ignored;
    const char *slash = strrchr(relative, '/');
    CH_AUTO char *parent = ch_copy_n(relative, slash ? (size_t)(slash - relative) : 0);
    return slash ? ch_open_below(root, parent, O_RDONLY | O_DIRECTORY, 0, &ignored)
                 : open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static struct item item_read(const char *root, const char *relative)
{
    ch_error ignored;
    char target[PATH_MAX];
    struct item item = {.folder = open_parent(root, relative), .name = ch_path_name(relative)};
    if (item.folder >= 0 && fstatat(item.folder, item.name, &item.status, AT_SYMLINK_NOFOLLOW) < 0)
        return item;
    ssize_t length = readlinkat(item.folder, item.name, target, sizeof target);
    if (length > 0)
        ch_strbuf_add(&item.content, target, (size_t)length);
    bool known =
        length > 0 || ch_read_below(root, relative, FILE_LIMIT, &item.content, &ignored) > 0;
    item.digest =
        known ? ch_digest(ch_strbuf_text(&item.content), item.content.length) : ch_copy("");
    return item;
}

static int copy_item(struct update *update, const char *relative, ch_error *err)
{
    CH_CLEANUP(item_free) struct item new = item_read(update->fresh, relative);
    CH_CLEANUP(item_free) struct item old = item_read(update->lasting, relative);
    const char *earlier = protocol_text(update->earlier, relative);
    bool up_to_date = ch_equal(old.digest, new.digest);
    /* Leave a file alone if the sandbox has made or changed it. */
    if (!new.digest || !*new.digest ||
        (old.digest && !up_to_date && !ch_equal(old.digest, earlier)))
        return 0;
    cJSON_AddStringToObject(update->copied, relative, new.digest);
    if (up_to_date)
        return 0;
    (void)unlinkat(old.folder, old.name, 0);
    if (!S_ISLNK(new.status.st_mode))
        return ch_write_below(update->lasting, relative, ch_strbuf_text(&new.content),
                              new.content.length, new.status.st_mode & 0777, false, err);
    if (symlinkat(ch_strbuf_text(&new.content), old.folder, old.name) < 0)
        return ch_fail_errno(err, "cannot make %s/%s", update->lasting, relative);
    return 0;
}

static int copy_folder(struct update *update, const char *relative, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(update->fresh, relative);
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(folder, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = *relative ? ch_path_join(relative, name) : ch_copy(name);
        CH_AUTO char *source = ch_path_join(folder, name);
        struct stat status;
        if (lstat(source, &status) < 0 || !S_ISDIR(status.st_mode)) {
            if (copy_item(update, path, err) < 0)
                return -1;
            continue;
        }
        /* If the sandbox has put something else in the folder's place, that stays. */
        CH_AUTO_FD int made = ch_open_below(update->lasting, path, O_RDONLY | O_DIRECTORY | O_CREAT,
                                            status.st_mode & 0777, err);
        if (made >= 0 && copy_folder(update, path, err) < 0)
            return -1;
    }
    return 0;
}

static void remove_outdated(const struct update *update)
{
    const cJSON *earlier;
    cJSON_ArrayForEach (earlier, update->earlier) {
        if (!earlier->string || protocol_text(update->copied, earlier->string))
            continue;
        CH_CLEANUP(item_free) struct item old = item_read(update->lasting, earlier->string);
        if (old.digest && ch_equal(old.digest, cJSON_GetStringValue(earlier)))
            (void)unlinkat(old.folder, old.name, 0);
    }
}

int lasting_home_update(const char *fresh, const char *lasting, const char *list, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (ch_read_file(list, FILE_LIMIT, &text, err) < 0)
        return -1;
    CH_AUTO_JSON cJSON *old = cJSON_Parse(ch_strbuf_text(&text));
    CH_AUTO_JSON cJSON *new = cJSON_CreateObject();
    cJSON_AddNumberToObject(new, "version", 1);
    struct update update = {fresh, lasting, cJSON_GetObjectItemCaseSensitive(old, "copied"),
                            cJSON_AddObjectToObject(new, "copied")};
    if (copy_folder(&update, "", err) < 0)
        return -1;
    remove_outdated(&update);
    CH_AUTO char *written = cJSON_PrintUnformatted(new);
    return ch_write_file(list, written, 0600, false, err);
}
