#include "common/clone/store.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/file.h>

enum {
    RECORD_LIMIT = 64 << 20
};

const char *branch_store_root(const ch_host *host)
{
    return host->keep(host, "%s/branches", host->paths->state);
}

branch store_branch(const ch_host *host, const char *repository, const char *name)
{
    CH_AUTO char *key = ch_format("%s\n/%s", repository, name);
    CH_AUTO char *id = ch_folder_id(key);
    const char *folder = host->keep(host, "%s/%s", branch_store_root(host), id);
    return (branch){.name = host->keep(host, "%s", name),
                    .repository = host->keep(host, "%s", repository),
                    .folder = folder,
                    .tree = host->keep(host, "%s/tree", folder)};
}

bool store_load(const ch_host *host, const char *folder, branch *item)
{
    *item = (branch){.folder = host->keep(host, "%s", folder),
                     .tree = host->keep(host, "%s/tree", folder)};
    item->name = record_get(host, item, RECORD_NAME);
    item->repository = record_get(host, item, RECORD_REPOSITORY);
    return item->name && item->repository && ch_exists(item->tree);
}

int store_list(const ch_host *host, ch_strvec *folders, ch_error *err)
{
    const char *root = branch_store_root(host);
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(root, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names))
        if (!strchr(name, '.'))
            ch_strvec_adopt(folders, ch_path_join(root, name));
    return 0;
}

const char *record_get(const ch_host *host, const branch *item, const char *record)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error unread;
    if (ch_read_below(item->folder, record, RECORD_LIMIT, &text, &unread) <= 0 || !text.length)
        return NULL;
    return host->keep(host, "%s", text.data);
}

int record_set(const branch *item, const char *record, const char *text, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(item->folder, record);
    return ch_write_file(path, text ? text : "", 0600, false, err);
}

int record_tip(const ch_host *host, const branch *item, const char *commit, ch_error *err)
{
    const char *known = record_get(host, item, RECORD_KNOWN);
    CH_AUTO char *more = ch_format("%s%s\n", known ? known : "", commit);
    if (record_set(item, RECORD_KNOWN, more, err) < 0)
        return -1;
    return record_set(item, RECORD_TIP, commit, err);
}

/* The lock file is next to the folder and is never removed, so that all processes lock one
 * inode. */
static int take_lock(const branch *item, const char *kind, int operation, ch_error *err)
{
    CH_AUTO char *root = ch_path_parent(item->folder);
    CH_AUTO char *path = ch_format("%s.%s", item->folder, kind);
    if (ch_make_folders(root, 0700, err) < 0)
        return -1;
    int fd = ch_lock_file(path, operation, err);
    if (fd < 0 && errno == EWOULDBLOCK) {
        (void)ch_fail(err, "another run is using the branch %s; wait for it to end", item->name);
        errno = EWOULDBLOCK;
    }
    return fd;
}

int store_lock(const branch *item, ch_error *err)
{
    return take_lock(item, "lock", LOCK_EX | LOCK_NB, err);
}

int store_lock_for_run(const branch *item, int locks[2], ch_error *err)
{
    CH_AUTO_FD int run = take_lock(item, "run", LOCK_EX | LOCK_NB, err);
    if (run < 0)
        return errno == EWOULDBLOCK ? ch_fail_adding(err, ", or choose another name") : -1;
    locks[0] = take_lock(item, "lock", LOCK_EX, err);
    if (locks[0] < 0)
        return -1;
    locks[1] = ch_take_fd(&run);
    return 0;
}

bool store_is_busy(const branch *item)
{
    ch_error ignored;
    CH_AUTO_FD int lock = take_lock(item, "lock", LOCK_SH | LOCK_NB, &ignored);
    return lock < 0 && errno == EWOULDBLOCK;
}

const char *store_set_aside(const ch_host *host, const branch *item, ch_error *err)
{
    CH_AUTO char *mark = ch_random_hex(8);
    const branch moved = {.folder = host->keep(host, "%s-%s", item->folder, mark)};
    if (rename(item->folder, moved.folder) < 0) {
        (void)ch_fail_errno(err, "cannot rename %s", item->folder);
        return NULL;
    }
    return record_set(&moved, RECORD_EARLIER, "yes", err) < 0 ? NULL : moved.folder;
}

int store_remove(const branch *item, ch_error *err)
{
    /* Rename the clone first. If it were left half deleted, the next run would take the missing
     * files for the agent's own deletions. */
    CH_AUTO char *mark = ch_random_hex(12);
    CH_AUTO char *doomed = ch_format("%s/scratch/%s", item->folder, mark);
    if (ch_make_folders(doomed, 0700, err) < 0)
        return -1;
    if (rename(item->tree, doomed) < 0 && errno != ENOENT)
        return ch_fail_errno(err, "cannot remove %s", item->tree);
    return ch_remove_tree(item->folder, err);
}
