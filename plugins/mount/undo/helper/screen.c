#include "mount/undo/helper/screen.h"

#include "mount/undo/fields.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/stat.h>

typedef struct rules {
    const manifest *base, *end;
    ch_strvec protected; /* in lower case, since the file system may ignore case */
    ch_strvec unsearched, writable;
} rules;

/* Clears the set-user-ID bit of every new or changed node, and the set-group-ID bit too unless the
 * node is a folder. */
static void clear_special_bits(node *item, const node *base)
{
    if (!node_same(item, base))
        item->mode &= (uint16_t) ~(item->type == NODE_FOLDER ? S_ISUID : S_ISUID | S_ISGID);
    EACH_CHILD (child, item)
        clear_special_bits(child, node_child(base, child->name));
}

/* Whether either folder has a child of that name. Case is ignored, since the project's file system
 * may ignore it. */
static bool either_has(const node *base, const node *end, const char *name)
{
    for (node_pair pair = {{base, end}}; node_pair_next(&pair);)
        if (ch_equal_any_case((pair.left ? pair.left : pair.right)->name, name))
            return true;
    return false;
}

/* Git treats any folder that has HEAD and either commondir, or objects and refs, as a repository,
 * and obeys its config. A name counts if either version of the folder has it, because applying only
 * some of the changes could combine the two. */
static bool could_be_git_dir(const node *base, const node *end)
{
    return either_has(base, end, "HEAD") &&
           (either_has(base, end, "commondir") ||
            (either_has(base, end, "objects") && either_has(base, end, "refs")));
}

/* Compares names ignoring case and all non-ASCII bytes, because on macOS a name with certain
 * invisible Unicode characters can still mean ".git". */
static bool is_named(const char *name, const char *wanted)
{
    CH_AUTO char *plain = ch_copy(name);
    char *end = plain;
    for (; *name; name++)
        if ((unsigned char)*name < 0x80)
            *end++ = *name;
    *end = '\0';
    return ch_equal_any_case(plain, wanted);
}

static const char *refusal_for_path(const rules *r, const change *item)
{
    CH_AUTO char *path = ch_path_join(item->root, item->path);
    if (!ch_path_in_any(path, ch_strvec_list(&r->writable)))
        return "outside the folder that the run started in";
    ch_lower(path);
    CH_EACH_STRING (protected, ch_strvec_list(&r->protected))
        if (ch_path_below(path, protected) ||
            (ch_path_below(protected, path) && item->to && item->to->type != NODE_FOLDER))
            return "protected, since git or copilot_here would obey it";
    return NULL;
}

/* Returns the reason why the change must not be applied, or NULL. */
static const char *refusal_for_change(const rules *r, const change *item)
{
    const char *name = ch_path_name(item->path);
    if (node_is(item->to, NODE_REPOSITORY) || is_named(name, ".git"))
        return "a repository";
    if (node_is_left_out(item->to) || node_is_left_out(item->from))
        return node_reason(node_is_left_out(item->to) ? item->to : item->from);
    if (node_is(item->to, NODE_FIFO) || node_is(item->to, NODE_SPECIAL))
        return "a pipe, socket or device";
    return is_named(name, ".copilot_here") ? "copilot_here's settings" : refusal_for_path(r, item);
}

static bool is_unsearched_work_tree(const rules *r, const node *folder, const char *path)
{
    return node_child(folder, ".git") && ch_path_in_any(path, ch_strvec_list(&r->unsearched));
}

/* Gives the reason why nothing in the folder may change, or NULL. */
static const char *refusal_for_folder(const rules *r, const char *root, const char *folder)
{
    const node *base = node_child(&r->base->top, root), *end = node_child(&r->end->top, root);
    if (base->flags & NODE_GIT_DIR)
        return "inside a repository";
    CH_AUTO_STRBUF ch_strbuf path = {0};
    ch_strbuf_puts(&path, root);
    bool unsearched = is_unsearched_work_tree(r, base, root);
    CH_AUTO char *names = ch_copy(folder);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        base = node_child(base, name);
        end = node_child(end, name);
        if (is_named(name, ".git") || could_be_git_dir(base, end))
            return "inside a repository";
        if (is_named(name, ".copilot_here"))
            return "copilot_here's settings";
        if (node_is_left_out(base))
            return node_reason(base);
        ch_strbuf_printf(&path, "/%s", name);
        unsearched |= is_unsearched_work_tree(r, base, path.data);
    }
    return unsearched ? "in a repository whose config cannot be read" : NULL;
}

/* Whether the change only reflects that a path was left out when the copy was made. Its absence
 * from the copy must not count as a deletion. */
static bool was_never_copied(const change *item)
{
    return (node_is_left_out(item->from) || node_is(item->from, NODE_SPECIAL)) &&
           (!item->to || item->to->type == item->from->type);
}

void screen_changes(change_set *set, const manifest *base, manifest *end, const ch_strvec *fields)
{
    rules r = {base, end};
    field_values(fields, "protected", &r.protected);
    field_values(fields, "unsearched", &r.unsearched);
    field_values(fields, "writable", &r.writable);
    for (size_t i = 0; i < r.protected.count; i++)
        ch_lower(r.protected.items[i]);
    clear_special_bits(&end->top, &base->top);
    changes_find(set, base, end);
    CH_AUTO char *last_folder = NULL;
    const char *last_root = NULL, *folder_refusal = NULL;
    EACH_CHANGE (item, set) {
        CH_AUTO char *folder =
            ch_copy_n(item->path, (size_t)(ch_path_name(item->path) - item->path));
        if (item->root != last_root || !ch_equal(folder, last_folder)) {
            folder_refusal = refusal_for_folder(&r, item->root, folder);
            free(last_folder);
            last_folder = CH_TAKE(folder);
            last_root = item->root;
        }
        item->in_git = NULL;
        item->dropped = was_never_copied(item) || !*item->path;
        if (!item->refusal)
            item->refusal = folder_refusal ? folder_refusal : refusal_for_change(&r, item);
    }
    changes_compact(set);
    ch_strvec_free(&r.protected);
    ch_strvec_free(&r.unsearched);
    ch_strvec_free(&r.writable);
}
