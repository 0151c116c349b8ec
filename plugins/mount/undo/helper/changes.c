#include "mount/undo/helper/changes.h"

#include "util/path.h"
#include "util/text.h"

#define NO_GIT_DIR SIZE_MAX

typedef struct comparison {
    change_set *set;
    const char *root;
    ch_strbuf path;
} comparison;

void changes_add(change_set *set, const change *item)
{
    if (set->count == set->capacity) {
        set->capacity = set->capacity * 2 + 16;
        set->items = ch_resize(set->items, set->capacity, sizeof *item);
    }
    change *copy = &set->items[set->count++];
    *copy = *item;
    copy->path = ch_copy(item->path);
    if (item->in_git)
        copy->in_git = copy->path + strlen(item->path) - strlen(item->in_git);
}

static bool is_git_dir(const node *item)
{
    return item && (item->flags & NODE_GIT_DIR);
}

/* Compares two nodes and their children. Inside a git dir, `git_length` is the length of that dir's
 * path. Elsewhere it is NO_GIT_DIR. */
static void compare(comparison *c, const node *from, const node *to, size_t git_length)
{
    bool newly_hidden = !from && node_is(to, NODE_MATCHES_HIDE_RULE);
    if (node_is_hidden(from) || (node_is_hidden(to) && !newly_hidden))
        return;
    size_t length = c->path.length;
    /* A folder counts as a git dir if it looks like one on each side where it exists, or if it is
     * named .git. Otherwise a run could make the user's ordinary files pass for git's by adding
     * HEAD, objects and refs beside them. */
    if (git_length == NO_GIT_DIR && (is_git_dir(from) || is_git_dir(to)) &&
        (is_git_dir(from) == is_git_dir(to) || !from || !to || ch_equal(from->name, ".git")))
        git_length = length;
    if (!node_same(from, to)) {
        const char *rest = git_length == NO_GIT_DIR ? NULL : c->path.data + git_length;
        changes_add(c->set, &(change){c->root, c->path.data, from, to,
                                      .in_git = rest ? rest + (*rest == '/') : NULL,
                                      .refusal = newly_hidden ? "hidden" : NULL});
    }
    if (node_is_left_out(to))
        return;
    for (node_pair pair = {{from, to}}; node_pair_next(&pair);) {
        ch_strbuf_puts(&c->path, length ? "/" : "");
        ch_strbuf_puts(&c->path, (pair.left ? pair.left : pair.right)->name);
        compare(c, pair.left, pair.right, git_length);
        ch_strbuf_truncate(&c->path, length);
    }
}

static void compare_at(change_set *set, const char *root, const char *path, const node *from,
                       const node *to, size_t git_length)
{
    comparison c = {.set = set, .root = root};
    ch_strbuf_puts(&c.path, path);
    compare(&c, from, to, git_length);
    ch_strbuf_free(&c.path);
}

void changes_find(change_set *set, const manifest *from, const manifest *to)
{
    for (node_pair pair = {{&from->top, &to->top}}; node_pair_next(&pair);)
        if (node_is(pair.left, NODE_FOLDER) && node_is(pair.right, NODE_FOLDER))
            compare_at(set, pair.left->name, "", pair.left, pair.right, NO_GIT_DIR);
}

void changes_find_in_git_dir(change_set *set, const char *root, const char *path, const node *from,
                             const node *to)
{
    compare_at(set, root, path, from, to, strlen(path));
}

void changes_compact(change_set *set)
{
    size_t kept = 0;
    EACH_CHANGE (item, set) {
        if (item->dropped)
            free(item->path);
        else
            set->items[kept++] = *item;
    }
    set->count = kept;
}

void changes_free(change_set *set)
{
    EACH_CHANGE (item, set)
        free(item->path);
    free(set->items);
    *set = (change_set){0};
}

/* Whether this change to a parent path is selected along with a change below it. That is so if it
 * removes the path or creates a folder there. With `exactly`, replacing a file with a folder does
 * not count, because the user must choose that separately. */
static bool is_implied_by_child(const change *item, bool exactly)
{
    bool was_folder = node_is(item->from, NODE_FOLDER);
    return !item->to || (node_is(item->to, NODE_FOLDER) && (exactly ? !item->from : !was_folder));
}

int changes_select(change_set *set, const ch_strvec *paths, bool exactly, ch_error *err)
{
    CH_AUTO bool *used = ch_alloc(paths->count + 1);
    EACH_CHANGE (item, set) {
        CH_AUTO char *whole = ch_path_join(item->root, item->path);
        item->dropped = paths->count > 0;
        for (size_t i = 0; i < paths->count; i++) {
            const char *rest = ch_path_below(whole, paths->items[i]);
            bool chosen = rest && !(exactly && *rest);
            bool is_needed_parent =
                ch_path_below(paths->items[i], whole) && is_implied_by_child(item, exactly);
            used[i] |= chosen;
            item->dropped &= !chosen && !is_needed_parent;
        }
    }
    changes_compact(set);
    for (size_t i = 0; i < paths->count; i++)
        if (!used[i])
            return ch_fail(err, "%s is not among the changes; --show-changes lists them",
                           paths->items[i]);
    return 0;
}

bool change_is_below(const change *item, const change *folder)
{
    const char *rest = ch_skip_prefix(item->path, folder->path);
    return item->root == folder->root && rest && (*rest == '/' || (*rest && !*folder->path));
}

char *change_git_dir(const change *item)
{
    size_t length = (size_t)(item->in_git - item->path);
    return ch_copy_n(item->path, length - (length && *item->in_git));
}

change *changes_past_git_dir(const change_set *set, change *item)
{
    CH_AUTO char *path = change_git_dir(item);
    const change git_dir = {.root = item->root, .path = path};
    change *next = item + 1;
    while (next < set->items + set->count && change_is_below(next, &git_dir))
        next++;
    return next;
}

const node *node_in(const manifest *tree, const char *root, const char *path)
{
    return node_at(node_child(&tree->top, root), path);
}
