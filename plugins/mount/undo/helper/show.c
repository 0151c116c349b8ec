#include "mount/undo/helper/show.h"

#include "mount/undo/helper/git_files.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/objects.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>

/* The changes in one git dir. */
typedef struct repository {
    const char *root;
    char *path;
    ch_strvec refs; /* from git_compare_refs() */
    bool index;     /* the staged content has changed */
    bool other;     /* any other file has changed, such as an object or a log */
} repository;

typedef struct repositories {
    repository *items;
    size_t count;
} repositories;

static void free_repositories(repositories *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].path);
        ch_strvec_free(&all->items[i].refs);
    }
    free(all->items);
}

static void find_repositories(const change_listing *shown, repositories *all)
{
    const change_set *changes = shown->changes;
    for (size_t i = 0; i < changes->count;) {
        change *item = &changes->items[i];
        const change *end = item->in_git ? changes_past_git_dir(changes, item) : item + 1;
        i = (size_t)(end - changes->items);
        if (!item->in_git)
            continue;
        repository found = {item->root, change_git_dir(item)};
        git_compare_refs(node_in(shown->from, found.root, found.path),
                         node_in(shown->to, found.root, found.path), &found.refs);
        for (; item < end; item++) {
            if (ch_equal(ch_path_name(item->in_git), "index"))
                found.index |= !git_index_same(item->from, item->to);
            else
                found.other = true;
        }
        all->items = ch_resize(all->items, all->count + 1, sizeof found);
        all->items[all->count++] = found;
    }
}

const char *show_status(const change *item)
{
    if (!item->from || !item->to)
        return item->from ? "deleted" : "added";
    if (node_is_left_out(item->from) || node_is_left_out(item->to))
        return "modified";
    if (item->from->type != item->to->type)
        return "replaced";
    return memcmp(item->from->hash, item->to->hash, HASH_SIZE) == 0 ? "mode" : "modified";
}

/* Whether the change is shown as a file of its own. In a git dir that is true only of the dir
 * itself, its config and its hooks, since those can make git run a program. */
static bool is_shown_as_file(const change *item)
{
    const char *rest = item->in_git;
    return !rest || !*rest || ch_equal(rest, "config") ||
           (ch_skip_prefix(rest, "hooks/") && !ch_has_suffix(rest, ".sample"));
}

bool show_is_listed(const change_set *changes, const change *item)
{
    bool has_changes_inside = item + 1 < changes->items + changes->count &&
                              change_is_below(item + 1, item) && !item->in_git;
    return is_shown_as_file(item) && (!has_changes_inside || (item->from && item->to));
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void summarise_files(const change_set *changes, ch_strvec *parts)
{
    size_t added = 0, deleted = 0, modified = 0;
    EACH_CHANGE (item, changes)
        if (show_is_listed(changes, item)) {
            if (!item->from)
                added++;
            else if (!item->to)
                deleted++;
            else
                modified++;
        }
    CH_AUTO_STRVEC ch_strvec kinds = {0};
    if (added)
        ch_strvec_pushf(&kinds, "%zu added", added);
    if (modified)
        ch_strvec_pushf(&kinds, "%zu modified", modified);
    if (deleted)
        ch_strvec_pushf(&kinds, "%zu deleted", deleted);
    CH_AUTO char *detail = ch_list_join(ch_strvec_list(&kinds), ", ");
    size_t total = added + modified + deleted;
    if (total)
        ch_strvec_pushf(parts, "%zu file%s (%s)", total, plural(total), detail);
}

char *show_summary(const change_listing *shown)
{
    CH_CLEANUP(free_repositories) repositories all = {0};
    CH_AUTO_STRVEC ch_strvec parts = {0};
    find_repositories(shown, &all);
    summarise_files(shown->changes, &parts);
    size_t refs = 0;
    bool index = false, other = false;
    for (size_t i = 0; i < all.count; i++) {
        refs += all.items[i].refs.count / REF_FIELDS;
        index |= all.items[i].index;
        other |= all.items[i].other;
    }
    if (refs)
        ch_strvec_pushf(&parts, "%zu ref%s", refs, plural(refs));
    else if (index || other)
        ch_strvec_push(&parts, other ? "git's own files" : "git's index");
    return ch_list_join(ch_strvec_list(&parts), " and ");
}

static const char *left_out_reason(const change *item)
{
    return node_reason(node_is_left_out(item->from) ? item->from : item->to);
}

/* ---- The list -------------------------------------------------------------------------------- */

static void print_line(const char *status, const char *text)
{
    CH_AUTO char *safe = ch_printable(text, false);
    dprintf(HELPER_OUTPUT_FD, "%-9s %s\n", status, safe);
}

static void print_file(const change *item)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO char *path = shown_path(item->root, item->path);
    ch_strbuf_printf(&text, "%s%s", path,
                     node_is(item->to ? item->to : item->from, NODE_FOLDER) ? "/" : "");
    if (item->from && item->to && ch_equal(show_status(item), "mode"))
        ch_strbuf_printf(&text, " (%o to %o)", item->from->mode, item->to->mode);
    if (item->refusal)
        ch_strbuf_printf(&text, " (will not be applied: %s)", item->refusal);
    else if (left_out_reason(item))
        ch_strbuf_printf(&text, " (not in the snapshot: %s)", left_out_reason(item));
    print_line(show_status(item), text.data);
}

/* Returns the target of a symbolic ref, or the first 12 digits of an object ID. */
static char *short_value(const char *value)
{
    const char *target = ch_skip_prefix(value, "ref: ");
    return target ? ch_copy(target) : ch_copy_n(value, 12);
}

static void print_repository(const repository *git)
{
    CH_AUTO char *path = shown_path(git->root, git->path);
    CH_AUTO char *where = ch_equal(path, ".git") ? ch_copy("") : ch_format(" in %s", path);
    for (size_t i = 0; i < git->refs.count; i += REF_FIELDS) {
        CH_AUTO char *old = short_value(git->refs.items[i + REF_OLD]);
        CH_AUTO char *new = short_value(git->refs.items[i + REF_NEW]);
        CH_AUTO char *text = ch_format("%s%s (%s%s%s)", git->refs.items[i + REF_NAME], where, old,
                                       *old && *new ? " to " : "", new);
        print_line(!*old ? "added" : !*new ? "deleted" : "moved", text);
    }
    CH_AUTO char *rest = ch_format("git's %s%s", git->index ? "index" : "own files", where);
    if (git->index || (git->other && !git->refs.count))
        print_line("modified", rest);
}

/* ---- JSON ------------------------------------------------------------------------------------ */

/* JSON strings must be UTF-8. If a non-ASCII name has to be altered to be shown, its exact bytes
 * are also given in hexadecimal, as KEY_hex. */
static void add_name(cJSON *object, const char *key, const char *name)
{
    CH_AUTO char *safe = ch_printable(name, true);
    CH_AUTO_STRBUF ch_strbuf hex = {0};
    bool ascii = true;
    for (const char *at = name; *at; at++) {
        ch_strbuf_printf(&hex, "%02x", (unsigned char)*at);
        ascii &= (unsigned char)*at < 0x80;
    }
    cJSON_AddStringToObject(object, key, ascii ? name : safe);
    CH_AUTO char *hex_key = ch_format("%s_hex", key);
    if (!ascii && !ch_equal(safe, name))
        cJSON_AddStringToObject(object, hex_key, hex.data);
}

static void add_path(const change_listing *shown, cJSON *object, const char *key, const char *root,
                     const char *path)
{
    CH_AUTO char *whole = ch_path_join(root, path);
    const char *rest = ch_path_below(whole, shown->project);
    add_name(object, key, !rest ? whole : *rest ? rest : ".");
}

static cJSON *describe_side(const node *item)
{
    static const char *const types[] = {"file", "folder", "symlink", "fifo", "special"};
    if (!item)
        return cJSON_CreateNull();
    cJSON *side = cJSON_CreateObject();
    CH_AUTO char *mode = ch_format("%04o", item->mode);
    cJSON_AddStringToObject(side, "type", node_is_left_out(item) ? "left-out" : types[item->type]);
    cJSON_AddStringToObject(side, "mode", mode);
    if (node_has_content(item))
        cJSON_AddNumberToObject(side, "size", (double)item->size);
    return side;
}

static cJSON *add_element(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

static void add_refs(const change_listing *shown, const repository *git, cJSON *array)
{
    for (size_t i = 0; i < git->refs.count; i += REF_FIELDS) {
        cJSON *ref = add_element(array);
        add_path(shown, ref, "git_dir", git->root, git->path);
        add_name(ref, "name", git->refs.items[i + REF_NAME]);
        for (int side = REF_OLD; side <= REF_NEW; side++) {
            const char *key = side == REF_OLD ? "before" : "after";
            if (*git->refs.items[i + side])
                add_name(ref, key, git->refs.items[i + side]);
            else
                cJSON_AddNullToObject(ref, key);
        }
    }
}

static void print_json(const change_listing *shown, const repositories *all)
{
    cJSON *top = cJSON_CreateObject();
    cJSON_AddNumberToObject(top, "version", 1);
    add_name(top, "id", shown->id);
    add_name(top, "project", shown->project);
    cJSON *files = cJSON_AddArrayToObject(top, "files");
    cJSON *refs = cJSON_AddArrayToObject(top, "refs");
    EACH_CHANGE (item, shown->changes) {
        if (!is_shown_as_file(item))
            continue;
        cJSON *file = add_element(files);
        add_path(shown, file, "path", item->root, item->path);
        cJSON_AddStringToObject(file, "status", show_status(item));
        cJSON_AddItemToObject(file, "before", describe_side(item->from));
        cJSON_AddItemToObject(file, "after", describe_side(item->to));
        if (item->refusal)
            cJSON_AddStringToObject(file, "refused", item->refusal);
    }
    for (size_t i = 0; i < all->count; i++)
        add_refs(shown, &all->items[i], refs);
    CH_AUTO char *text = cJSON_PrintUnformatted(top);
    dprintf(HELPER_OUTPUT_FD, "%s\n", text);
    cJSON_Delete(top);
}

/* ---- The two sides of a patch ---------------------------------------------------------------- */

static int export_side(const char *scratch, const char *side, const char *path, const node *item,
                       ch_error *err)
{
    if (!node_has_content(item))
        return 0;
    const char *name = ch_path_name(path);
    CH_AUTO char *above = ch_format("%s/%.*s", side, (int)(name - path), path);
    CH_AUTO_FD int folder =
        ch_open_below(scratch, above, O_RDONLY | O_DIRECTORY | O_CREAT, 0700, err);
    if (folder < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf target = {0};
    CH_AUTO_FD int fd = -1;
    if (item->type == NODE_FILE)
        fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    0600 | (item->mode & S_IXUSR));
    bool written = item->type == NODE_FILE ? fd >= 0 && objects_copy_to(item, fd) == 0
                                           : objects_read(item, &target) == 0 &&
                                                 symlinkat(target.data, folder, name) == 0;
    return written ? 0 : ch_fail_errno(err, "cannot prepare the patch for %s", path);
}

static int export_sides(const change_listing *shown, const char *scratch, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec omitted = {0};
    EACH_CHANGE (item, shown->changes) {
        CH_AUTO char *whole = ch_path_join(item->root, item->path);
        CH_AUTO char *name = shown_path(item->root, item->path);
        const char *path = ch_path_below(whole, shown->project);
        const char *reason = item->refusal           ? item->refusal
                             : left_out_reason(item) ? left_out_reason(item)
                             : !path                 ? "outside the project"
                                                     : NULL;
        if (item->in_git || ch_equal_any_case(ch_path_name(item->path), ".git"))
            continue;
        if (reason)
            ch_strvec_pushf(&omitted, "%s (%s)", name, reason);
        else if (export_side(scratch, "a", path, item->from, err) < 0 ||
                 export_side(scratch, "b", path, item->to, err) < 0)
            return -1;
    }
    say_list(MESSAGE_WARNING, &omitted, "these changes are not in the patch:");
    return 0;
}

int show_changes(const change_listing *shown, const char *format, const char *scratch,
                 ch_error *err)
{
    if (ch_equal(format, "patch"))
        return export_sides(shown, scratch, err);
    CH_CLEANUP(free_repositories) repositories all = {0};
    find_repositories(shown, &all);
    if (ch_equal(format, "json")) {
        print_json(shown, &all);
        return 0;
    }
    EACH_CHANGE (item, shown->changes)
        if (show_is_listed(shown->changes, item))
            print_file(item);
    for (size_t i = 0; i < all.count; i++)
        print_repository(&all.items[i]);
    return 0;
}
