#include "mount/undo/helper/prune.h"

#include "mount/undo/helper/objects.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>
#include <sys/file.h>

/* Pruning reads every manifest, so it is done in batches. It starts only when the number or the age
 * of the snapshots is a tenth over its limit, or when their size is over its limit. It then reduces
 * the size to a tenth below the limit. */
enum {
    COUNT_LIMIT = 100,  /* snapshots in one store */
    SLACK_DIVISOR = 10, /* the divisor for that tenth */
};

/* A hash set, with linear probing, of the objects that are still needed. The key is the first eight
 * bytes of the SHA-256, so a collision only keeps an object that could have been removed. */
typedef struct needed {
    uint64_t *slots;
    size_t capacity, count;
    uint64_t size;   /* the disk space of those objects and their manifests */
    bool incomplete; /* a manifest could not be read, so no object may be removed */
} needed;

static uint64_t key_of(const uint8_t *hash)
{
    uint64_t key;
    memcpy(&key, hash, sizeof key);
    return key | 1; /* never 0, which marks an empty slot */
}

static uint64_t *slot_for(const needed *set, uint64_t key)
{
    size_t at = (key >> 1) % set->capacity;
    while (set->slots[at] && set->slots[at] != key)
        at = (at + 1) % set->capacity;
    return &set->slots[at];
}

static bool is_needed(const uint8_t *hash, void *set)
{
    return ((needed *)set)->capacity && *slot_for(set, key_of(hash));
}

static void grow(needed *set)
{
    CH_AUTO uint64_t *old = set->slots;
    size_t old_capacity = set->capacity;
    set->capacity = old_capacity * 2 + 1024;
    set->slots = ch_alloc(set->capacity * sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i])
            *slot_for(set, old[i]) = old[i];
}

/* Returns the disk space of the objects at or below `item` that are not in the set yet. With `add`,
 * it also adds them to the set. */
static uint64_t visit_content(needed *set, const node *item, bool add)
{
    uint64_t size = 0;
    EACH_CHILD (child, item)
        size += visit_content(set, child, add);
    if (!node_has_content(item) || is_needed(item->hash, set))
        return size;
    if (add) {
        if (++set->count * 2 > set->capacity)
            grow(set);
        *slot_for(set, key_of(item->hash)) = key_of(item->hash);
    }
    return size + objects_space(item->size);
}

/* Adds the objects of two manifests in `folder` to the set. Returns false, and adds nothing, if the
 * manifests and the first one's objects would take the set's size past `limit`. */
static bool keep_content(needed *set, const char *folder, const char *first, const char *second,
                         uint64_t limit)
{
    AUTO_MANIFEST manifest one = {0}, other = {0};
    ch_error ignored;
    set->incomplete |= manifest_read(&one, folder, first, &ignored) < 0;
    set->incomplete |= manifest_read(&other, folder, second, &ignored) < 0;
    uint64_t own = one.bytes.length + other.bytes.length;
    if (set->size + own + visit_content(set, &one.top, false) > limit)
        return false;
    set->size += own + visit_content(set, &one.top, true) + visit_content(set, &other.top, true);
    return true;
}

static uint64_t age_in_seconds(const snapshot *item)
{
    uint64_t now = store_clock(), started = field_number(&item->info, "started");
    return now > started ? (now - started + 999) / 1000 : 0;
}

/* Removes the snapshots that are past a limit, and then the objects that nothing refers to. The
 * last run, any undo after it and unfinished snapshots always stay. Returns the size that is
 * left. */
static uint64_t collect_garbage(store *s)
{
    needed set = {0};
    CH_AUTO char *reviews = ch_path_join(s->folder, "reviews");
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(reviews, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders))
        keep_content(&set, folder, "base", "end", UINT64_MAX);
    if (!folders.count) {
        CH_AUTO char *cache = ch_path_join(s->folder, "last-copy");
        (void)unlink(cache);
    }
    keep_content(&set, s->folder, "last-live", "last-copy", UINT64_MAX);
    uint64_t limit = field_number(s->request, "max_size");
    bool has_last_run = false, full = false;
    for (size_t i = s->count, kept = 0; i-- > 0; kept++) {
        snapshot *item = s->snapshots[i];
        bool stays = !has_last_run || !item->finished;
        has_last_run |= !snapshot_kind_is(item, "undo");
        full |= kept >= COUNT_LIMIT || age_in_seconds(item) > field_number(s->request, "keep");
        if ((full && !stays) || !keep_content(&set, item->folder, "before", "after",
                                              stays ? UINT64_MAX : limit - limit / SLACK_DIVISOR)) {
            full = true;
            snapshot_remove(s, item);
        }
    }
    if (!set.incomplete)
        objects_keep_only(is_needed, &set);
    free(set.slots);
    return set.size;
}

void prune_store(store *s, bool force)
{
    CH_AUTO_STRVEC ch_strvec old = {0}, usage = {0};
    ch_error ignored;
    (void)fields_read(s->folder, "usage", &old, &ignored);
    uint64_t size = field_number(&old, "size") + objects_added() + s->manifest_bytes;
    uint64_t keep = field_number(s->request, "keep");
    bool may_remove = field_number(s->request, "prune");
    if (force || (may_remove && s->count > 1 &&
                  (size > field_number(s->request, "max_size") ||
                   s->count > COUNT_LIMIT + COUNT_LIMIT / SLACK_DIVISOR ||
                   age_in_seconds(s->snapshots[0]) > keep + keep / SLACK_DIVISOR)))
        size = collect_garbage(s);
    ch_strvec_pushf(&usage, "size=%" PRIu64, size);
    ch_strvec_pushf(&usage, "expires=%" PRIu64, store_clock() / 1000 + keep);
    (void)fields_write(s->folder, "usage", &usage, &ignored);
}

static bool is_in_use(const char *folder)
{
    CH_AUTO char *reviews = ch_path_join(folder, "reviews");
    CH_AUTO char *active = ch_path_join(folder, "active");
    CH_AUTO_STRVEC ch_strvec waiting = {0}, owners = {0};
    ch_error ignored;
    (void)ch_list_real_folders(reviews, &waiting);
    (void)ch_list_folder(active, &owners, &ignored);
    CH_EACH_STRING (owner, ch_strvec_list(&owners))
        if (store_owner_is_alive(folder, owner))
            return true;
    return waiting.count > 0;
}

void prune_other_stores(const store *s)
{
    CH_AUTO char *parent = ch_path_parent(s->folder);
    CH_AUTO char *trash = ch_path_join(s->folder, "expired");
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(parent, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_AUTO_STRVEC ch_strvec usage = {0};
        CH_AUTO char *lock_path = ch_path_join(folder, "lock");
        ch_error ignored;
        if (fields_read(folder, "usage", &usage, &ignored) <= 0 || !field_text(&usage, "expires") ||
            field_number(&usage, "expires") >= store_clock() / 1000)
            continue;
        CH_AUTO_FD int lock = ch_lock_file(lock_path, LOCK_EX | LOCK_NB, &ignored);
        if (lock >= 0 && !is_in_use(folder) && ch_remove_tree(trash, &ignored) == 0 &&
            rename(folder, trash) == 0)
            (void)ch_remove_tree(trash, &ignored);
    }
}
