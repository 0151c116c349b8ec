#include "mount/undo/helper/git_undo.h"

#include "mount/undo/helper/git_files.h"
#include "mount/undo/helper/merge.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/objects.h"
#include "util/path.h"
#include "util/text.h"

/* One git dir as it was before the run, as it was after the run, and as it is now. */
typedef struct git_dir {
    const git_undo *undo;
    const char *root;
    const char *path;
    const node *before, *after, *now;
    change_set *result;
} git_dir;

static bool is_in_folder(const char *path, const char *name)
{
    CH_AUTO char *with_slashes = ch_format("/%s/", path);
    CH_AUTO char *wanted = ch_format("/%s/", name);
    return strstr(with_slashes, wanted);
}

/* Files that never change once they are written, and that others refer to by name. */
static bool is_immutable(const char *path)
{
    return !is_in_folder(path, "refs") && !is_in_folder(path, "objects/info") &&
           !strstr(path, "multi-pack-index") &&
           (is_in_folder(path, "objects") || strstr(path, "sharedindex.") ||
            (is_in_folder(path, "reftable") && ch_has_suffix(path, ".ref")));
}

/* Whether the file is a reflog, a cache or a note about git's last command. If the user has changed
 * such a file since the run, their version is kept and no conflict is reported. */
static bool is_bookkeeping(const char *path)
{
    return (is_in_folder(path, "logs") && !ch_has_suffix(path, "refs/stash")) ||
           is_in_folder(path, "objects/info") || strstr(path, "multi-pack-index") ||
           ch_list_has(CH_LIST("COMMIT_EDITMSG", "FETCH_HEAD", "ORIG_HEAD", "AUTO_MERGE"),
                       ch_path_name(path));
}

/* Whether the user has used git in this repository since the run. These do not count: files that an
 * interrupted undo has already restored, its temporary files, and an index that was rewritten with
 * the same content. */
static bool was_used_since(const git_dir *dir)
{
    AUTO_CHANGES change_set since = {0};
    changes_find_in_git_dir(&since, dir->root, dir->path, dir->after, dir->now);
    EACH_CHANGE (item, &since) {
        const node *before = node_at(dir->before, item->in_git);
        if (node_has_content(item->to) && !node_same(item->to, before) &&
            !git_index_same(item->to, item->from) && !git_index_same(item->to, before) &&
            !ch_skip_prefix(item->to->name, DRAFT_PREFIX))
            return true;
    }
    return false;
}

static void add_file_change(const git_dir *dir, change item)
{
    const node *now = node_at(dir->now, item.in_git);
    if (!node_same(now, item.from)) {
        if (is_bookkeeping(item.in_git) && node_has_content(now))
            return;
        /* Even `git status` rewrites the index, so compare what it stages and not its bytes. */
        if (git_index_same(now, item.to) || git_index_same(item.from, item.to))
            return;
        if (git_index_same(now, item.from))
            item.from = now;
    }
    changes_add(dir->result, &item);
}

/* Restores every git object that the snapshot has and the repository now lacks, including any that
 * the user's own `git gc` has removed since. */
static void add_missing_objects(const git_dir *dir)
{
    AUTO_CHANGES change_set missing = {0};
    changes_find_in_git_dir(&missing, dir->root, dir->path, dir->now, dir->before);
    EACH_CHANGE (item, &missing)
        if (item->to && is_immutable(item->in_git))
            changes_add(dir->result, item);
}

static bool lists_ref(const ch_strvec *refs, const char *name)
{
    for (size_t i = 0; i < refs->count; i += REF_FIELDS)
        if (ch_equal(refs->items[i + REF_NAME], name))
            return true;
    return false;
}

/* Restores each ref that the run changed by writing a loose ref. This is used when the user has
 * rewritten packed-refs since, so that restoring that file would lose their changes. */
static int add_ref_changes(const git_dir *dir, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec by_run = {0}, by_user = {0}, still_to_do = {0};
    git_compare_refs(dir->before, dir->after, &by_run);
    git_compare_refs(dir->after, dir->now, &by_user);
    git_compare_refs(dir->before, dir->now, &still_to_do);
    for (size_t i = 0; i < by_run.count; i += REF_FIELDS) {
        const char *name = by_run.items[i + REF_NAME], *old = by_run.items[i + REF_OLD];
        if (ch_equal(name, "HEAD") || !lists_ref(&still_to_do, name))
            continue;
        CH_AUTO char *path = ch_format("%s%s%s", dir->path, *dir->path ? "/" : "", name);
        CH_AUTO char *text = ch_format("%s\n", old);
        node *wanted = *old ? manifest_new_nodes(dir->undo->now, 1) : NULL;
        if (wanted) {
            *wanted = (node){.type = NODE_FILE, .mode = 0644, .name = ""};
            if (objects_add_bytes(text, strlen(text), wanted) < 0)
                return ch_fail_errno(err, "cannot write to the snapshot store");
        }
        const node *now = node_at(dir->now, name);
        if (!wanted && !now)
            say(MESSAGE_WARNING, "the run made %s, which git has packed since; it stays", name);
        changes_add(dir->result, &(change){dir->root, path, now, wanted, .in_git = name,
                                           .conflicts = lists_ref(&by_user, name)});
    }
    return 0;
}

static int adjust_git_dir(const git_dir *dir, const change *first, const change *end, ch_error *err)
{
    bool used = was_used_since(dir);
    if (used && !dir->before) {
        CH_AUTO char *path = shown_path(dir->root, dir->path);
        say(MESSAGE_WARNING, "the run made the repository %s, which you have used since; it stays",
            path);
        return 0;
    }
    const node *packed = node_child(dir->now, "packed-refs");
    bool repacked = used && !node_same(packed, node_child(dir->after, "packed-refs")) &&
                    !node_same(packed, node_child(dir->before, "packed-refs"));
    bool keeps_objects = used || (dir->undo->partial && dir->before);
    for (const change *item = first; item < end; item++) {
        bool is_ref =
            ch_equal(item->in_git, "packed-refs") || ch_skip_prefix(item->in_git, "refs/");
        if (!(keeps_objects && is_immutable(item->in_git)) && !(repacked && is_ref))
            add_file_change(dir, *item);
    }
    if (keeps_objects)
        add_missing_objects(dir);
    return repacked ? add_ref_changes(dir, err) : 0;
}

int git_undo_adjust(const git_undo *undo, change_set *changes, ch_error *err)
{
    change_set result = {0};
    int status = 0;
    for (size_t i = 0; i < changes->count && status == 0;) {
        change *item = &changes->items[i];
        if (!item->in_git) {
            changes_add(&result, item);
            i++;
            continue;
        }
        CH_AUTO char *path = change_git_dir(item);
        const git_dir dir = {undo,
                             item->root,
                             path,
                             node_in(undo->before, item->root, path),
                             node_in(undo->after, item->root, path),
                             node_in(undo->now, item->root, path),
                             &result};
        const change *end = changes_past_git_dir(changes, item);
        status = adjust_git_dir(&dir, item, end, err);
        i = (size_t)(end - changes->items);
    }
    changes_free(changes);
    *changes = result;
    return status;
}
