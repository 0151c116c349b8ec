#include "mount/undo/helper/store.h"

#include "mount/undo/helper/access.h"
#include "mount/undo/helper/changes.h"
#include "mount/undo/helper/marks.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/objects.h"
#include "mount/undo/helper/show.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <time.h>

#define FORMAT_VERSION "1"

enum {
    /* A snapshot leaves this much of the disk to the run, or a twentieth of a small disk. */
    DISK_RESERVE = 512 << 20,
};

uint64_t store_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)nanoseconds(now) / 1000000;
}

static int check_version(const char *folder, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(folder, "version");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_file(path, 64, &text, err);
    if (found < 0)
        return -1;
    if (!text.length)
        return ch_write_file(path, FORMAT_VERSION "\n", 0600, false, err);
    if (!ch_equal(ch_trim(text.data), FORMAT_VERSION))
        return ch_fail(err,
                       "the snapshots in %s have the format %s, and this version reads only "
                       "format " FORMAT_VERSION "; update copilot_here, or remove that folder",
                       folder, text.data);
    return 0;
}

static snapshot *add_snapshot(store *s, uint64_t id)
{
    snapshot *item = ch_alloc(sizeof *item);
    *item = (snapshot){id, ch_format("%s/runs/%" PRIu64, s->folder, id)};
    s->snapshots = ch_resize(s->snapshots, s->count + 1, sizeof(snapshot *));
    return s->snapshots[s->count++] = item;
}

static int by_id(const void *left, const void *right)
{
    uint64_t first = (*(snapshot *const *)left)->id, second = (*(snapshot *const *)right)->id;
    return (first > second) - (first < second);
}

static int read_snapshots(store *s, ch_error *err)
{
    CH_AUTO char *runs = ch_path_join(s->folder, "runs");
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(runs, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        uint64_t id;
        if (!ch_parse_number(name, UINT32_MAX, &id))
            continue;
        snapshot *item = add_snapshot(s, id);
        CH_AUTO char *after = ch_path_join(item->folder, "after");
        item->finished = ch_exists(after);
        if (fields_read(item->folder, "info", &item->info, err) < 0)
            return -1;
    }
    if (s->count)
        qsort(s->snapshots, s->count, sizeof(snapshot *), by_id);
    return 0;
}

int store_open(store *s, ch_error *err)
{
    CH_AUTO char *lock = ch_path_join(s->folder, "lock");
    /* The lock is held until the process ends. */
    if (ch_make_folders(s->folder, 0700, err) < 0 || ch_lock_file(lock, LOCK_EX, err) < 0 ||
        check_version(s->folder, err) < 0 || objects_open(s->folder, err) < 0)
        return -1;
    access_start(s->folder);
    return read_snapshots(s, err);
}

static void free_snapshot(snapshot *item)
{
    free(item->folder);
    ch_strvec_free(&item->info);
    free(item);
}

void store_free(store *s)
{
    while (s->count)
        free_snapshot(s->snapshots[--s->count]);
    free(s->snapshots);
}

static void set_budget(const store *s, scan_request *request)
{
    request->budget = field_number(s->request, "max_size");
    request->budget_advice = "is allowed; raise snapshot.max_size";
    struct statvfs disk;
    if (!request->before_run || statvfs(s->folder, &disk) < 0 || !disk.f_blocks)
        return;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    uint64_t reserve = (uint64_t)disk.f_blocks * disk.f_frsize / 20;
    reserve = reserve < DISK_RESERVE ? reserve : DISK_RESERVE;
    available = available > reserve ? available - reserve : 0;
    if (available < request->budget) {
        request->budget = available;
        request->budget_advice = "of the disk can be spared; free some space";
    }
}

int store_scan(store *s, const ch_strvec *fields, bool before_run, scan_result *result,
               ch_error *err)
{
    scope_read(&result->scope, fields, false);
    result->cache = result->scope.without_git ? "last-copy" : "last-live";
    ch_error damaged; /* without the earlier manifest, the scan reads all files again */
    (void)manifest_read(&result->earlier, s->folder, result->cache, &damaged);
    scan_request request = {&result->scope, &result->earlier, .before_run = before_run};
    set_budget(s, &request);
    if (scan(&request, &result->now, err) < 0)
        return -1;
    manifest_encode(&result->now);
    const ch_strbuf *old = &result->earlier.bytes, *new = &result->now.bytes;
    if (old->length == new->length && memcmp(old->data, new->data, new->length) == 0)
        return 0;
    s->manifest_bytes += new->length;
    return ch_write_below(s->folder, result->cache, new->data, new->length, 0600, false, err);
}

int store_save_scan(const store *s, scan_result *scanned, const char *folder, const char *name,
                    ch_error *err)
{
    CH_AUTO char *cache = ch_path_join(s->folder, scanned->cache);
    CH_AUTO char *path = ch_path_join(folder, name);
    return link(cache, path) == 0 ? 0 : manifest_write(&scanned->now, folder, name, err);
}

void scan_result_free(scan_result *item)
{
    scope_free(&item->scope);
    manifest_free(&item->earlier);
    manifest_free(&item->now);
}

snapshot *snapshot_create(store *s, const ch_strvec *info, scan_result *before, ch_error *err)
{
    CH_AUTO char *draft = ch_path_join(s->folder, "runs/new");
    uint64_t id = s->count ? s->snapshots[s->count - 1]->id + 1 : 1;
    snapshot *item = add_snapshot(s, id);
    /* A random ID, which unlike the number is never reused. An undo uses it to name its temporary
     * files, and to recognise an interrupted undo of the same snapshot. */
    CH_AUTO char *token = ch_random_hex(12);
    ch_strvec_extend(&item->info, ch_strvec_list(info));
    ch_strvec_pushf(&item->info, "started=%" PRIu64, store_clock());
    ch_strvec_pushf(&item->info, "token=%s", token);
    if (ch_remove_tree(draft, err) == 0 && ch_make_folders(draft, 0700, err) == 0 &&
        fields_write(draft, "info", &item->info, err) == 0 &&
        store_save_scan(s, before, draft, "before", err) == 0 &&
        marks_save(field_text(s->request, "marks"), &before->scope.roots, draft, err) == 0) {
        if (rename(draft, item->folder) == 0)
            return item;
        (void)ch_fail_errno(err, "cannot make %s", item->folder);
    }
    free_snapshot(s->snapshots[--s->count]);
    return NULL;
}

int snapshot_read(const snapshot *item, const char *name, manifest *tree, ch_error *err)
{
    int found = manifest_read(tree, item->folder, name, err);
    if (found == 0)
        return ch_fail(err, "%s/%s is missing; remove that snapshot's folder", item->folder, name);
    return found < 0 ? -1 : 0;
}

static bool is_same_file(const char *left_folder, const char *left, const char *right_folder,
                         const char *right)
{
    CH_AUTO char *first_path = ch_path_join(left_folder, left);
    CH_AUTO char *second_path = ch_path_join(right_folder, right);
    struct stat first, second;
    return stat(first_path, &first) == 0 && stat(second_path, &second) == 0 &&
           first.st_ino == second.st_ino;
}

/* Adds the fields "summary", and "lost" for each change that no undo can take back. */
static int summarise(snapshot *item, const manifest *after, ch_error *err)
{
    AUTO_MANIFEST manifest before = {0};
    AUTO_CHANGES change_set changes = {0};
    if (snapshot_read(item, "before", &before, err) < 0)
        return -1;
    changes_find(&changes, &before, after);
    CH_AUTO_STRVEC ch_strvec fields = {0};
    EACH_CHANGE (found, &changes) {
        found->dropped = found->refusal;
        if (node_is_left_out(found->from) && (!found->to || found->from->type != NODE_SKIPPED))
            ch_strvec_pushf(&fields, "lost=%s/%s", found->root, found->path);
    }
    changes_compact(&changes);
    CH_AUTO char *summary =
        show_summary(&(change_listing){.from = &before, .to = after, .changes = &changes});
    ch_strvec_pushf(&fields, "summary=%s", summary);
    fields_replace(&item->info, &fields, CH_LIST("summary", "lost"));
    return 0;
}

int snapshot_finish(store *s, snapshot *item, ch_error *err)
{
    AUTO_SCAN_RESULT scan_result after = {0};
    int result = store_scan(s, &item->info, false, &after, err);
    access_restore_modes();
    /* If "before" is still a hard link to the cache file, the scan found no change to summarise. */
    if (result < 0 || (!is_same_file(s->folder, after.cache, item->folder, "before") &&
                       summarise(item, &after.now, err) < 0))
        return -1;
    ch_strvec_pushf(&item->info, "ended=%" PRIu64, store_clock());
    if (fields_write(item->folder, "info", &item->info, err) < 0 ||
        store_save_scan(s, &after, item->folder, "after", err) < 0)
        return -1;
    item->finished = true;
    return 0;
}

void snapshot_remove(store *s, snapshot *item)
{
    CH_AUTO char *trash = ch_path_join(s->folder, "runs/old");
    ch_error ignored; /* the next removal tries again */
    if (ch_remove_tree(trash, &ignored) == 0 && rename(item->folder, trash) == 0)
        (void)ch_remove_tree(trash, &ignored);
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++)
        if (s->snapshots[i] != item)
            s->snapshots[kept++] = s->snapshots[i];
    s->count = kept;
    free_snapshot(item);
}

bool store_owner_is_alive(const char *folder, const char *owner)
{
    CH_AUTO char *path = ch_format("%s/active/%s", folder, owner);
    CH_AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0;
}

bool snapshot_is_running(const store *s, const snapshot *item)
{
    const char *owner = field_text(&item->info, "owner");
    return !item->finished && owner && store_owner_is_alive(s->folder, owner);
}

bool snapshot_kind_is(const snapshot *item, const char *kind)
{
    return ch_equal(field_text(&item->info, "kind"), kind);
}
