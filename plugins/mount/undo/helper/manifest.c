#include "mount/undo/helper/manifest.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define STORED_SIZE offsetof(node, name)
_Static_assert(STORED_SIZE == 72, "the stored part of a node has no padding");

static const char heading[] = "copilot_here manifest 1\n";

node *manifest_new_nodes(manifest *tree, size_t count)
{
    if (!count)
        return NULL;
    node *nodes = ch_alloc(count * sizeof *nodes);
    ch_strvec_adopt(&tree->blocks, (char *)nodes);
    return nodes;
}

void manifest_free(manifest *tree)
{
    ch_strbuf_free(&tree->bytes);
    ch_strvec_free(&tree->blocks);
    tree->top = (node){0};
}

static void encode_node(const node *item, ch_strbuf *bytes)
{
    const char *name = item->name ? item->name : "";
    ch_strbuf_add(bytes, item, STORED_SIZE);
    ch_strbuf_add(bytes, name, strlen(name) + 1);
    EACH_CHILD (child, item)
        encode_node(child, bytes);
}

void manifest_encode(manifest *tree)
{
    ch_strbuf bytes = {0};
    tree->top.type = NODE_FOLDER;
    ch_strbuf_puts(&bytes, heading);
    encode_node(&tree->top, &bytes);
    /* Names may point into the earlier encoding. */
    ch_strvec_adopt(&tree->blocks, ch_strbuf_take(&tree->bytes));
    tree->bytes = bytes;
}

typedef struct decoder {
    manifest *tree;
    const char *at, *end;
    node *spare; /* allocated nodes that are not used yet */
    size_t spare_count;
} decoder;

/* Depth 0 is the nameless top node, depth 1 holds the roots' absolute paths, and deeper nodes have
 * plain file names. */
static bool is_valid_name(const char *name, int depth)
{
    if (depth == 0)
        return !*name;
    if (depth > 1)
        return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
    CH_AUTO char *normal = *name == '/' ? ch_path_normalise(name) : NULL;
    return ch_equal(normal, name);
}

static bool decode_node(decoder *in, node *item, int depth)
{
    /* DEPTH_LIMIT does not count the levels of the top node and the roots. */
    if ((size_t)(in->end - in->at) <= STORED_SIZE || depth > DEPTH_LIMIT + 2)
        return false;
    memcpy(item, in->at, STORED_SIZE);
    item->name = in->at + STORED_SIZE;
    in->at = item->name + strlen(item->name) + 1;
    if (in->at > in->end || !is_valid_name(item->name, depth) || item->type >= NODE_TYPE_COUNT ||
        item->mode > 07777 || item->count > (item->type == NODE_FOLDER ? in->spare_count : 0))
        return false;
    if (!item->count)
        return true;
    item->children = in->spare;
    in->spare += item->count;
    in->spare_count -= item->count;
    EACH_CHILD (child, item)
        if (!decode_node(in, child, depth + 1) ||
            (child > item->children && node_compare_names(child - 1, child) >= 0))
            return false;
    return true;
}

bool manifest_decode(manifest *tree)
{
    const char *text = ch_strbuf_text(&tree->bytes);
    /* Each child takes at least STORED_SIZE bytes, one letter and a NUL, which limits how many
     * nodes the file can hold. */
    decoder in = {.tree = tree,
                  .at = ch_skip_prefix(text, heading),
                  .end = text + tree->bytes.length,
                  .spare_count = tree->bytes.length / (STORED_SIZE + 2)};
    in.spare = manifest_new_nodes(tree, in.spare_count);
    if (in.at && decode_node(&in, &tree->top, 0) && in.at == in.end)
        return true;
    tree->top = (node){0};
    return false;
}

int manifest_read(manifest *tree, const char *folder, const char *name, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(folder, name);
    int found = ch_read_file(path, SIZE_MAX, &tree->bytes, err);
    if (found > 0 && !manifest_decode(tree))
        return ch_fail(err, "%s is damaged; remove the folder that holds it", path);
    return found;
}

int manifest_write(manifest *tree, const char *folder, const char *name, ch_error *err)
{
    manifest_encode(tree);
    return ch_write_below(folder, name, tree->bytes.data, tree->bytes.length, 0600, false, err);
}

int node_compare_names(const void *left, const void *right)
{
    return strcmp(((const node *)left)->name, ((const node *)right)->name);
}

const node *node_child(const node *folder, const char *name)
{
    if (!folder || !folder->count)
        return NULL;
    const node key = {.name = name};
    return bsearch(&key, folder->children, folder->count, sizeof key, node_compare_names);
}

const node *node_at(const node *folder, const char *relative)
{
    CH_AUTO char *names = ch_copy(relative);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        folder = node_child(folder, name);
    return folder;
}

bool node_is(const node *item, node_type type)
{
    return item && item->type == type;
}

bool node_is_left_out(const node *item)
{
    return item && item->type >= NODE_SKIPPED;
}

bool node_is_hidden(const node *item)
{
    return node_is(item, NODE_HIDDEN) || node_is(item, NODE_MATCHES_HIDE_RULE);
}

const char *node_reason(const node *item)
{
    static const char *const reasons[NODE_TYPE_COUNT] = {
        [NODE_SKIPPED] = "snapshot.skip",    [NODE_TOO_LARGE] = "too large",
        [NODE_UNREADABLE] = "unreadable",    [NODE_TOO_DEEP] = "too deep",
        [NODE_REPOSITORY] = "a repository",  [NODE_HIDDEN] = "hidden",
        [NODE_MATCHES_HIDE_RULE] = "hidden",
    };
    return item ? reasons[item->type] : NULL;
}

bool node_has_content(const node *item)
{
    return node_is(item, NODE_FILE) || node_is(item, NODE_SYMLINK);
}

bool node_same(const node *left, const node *right)
{
    if (!left || !right)
        return left == right;
    if (left->type != right->type || left->mode != right->mode)
        return false;
    if (left->type == NODE_SKIPPED || left->type == NODE_TOO_LARGE)
        return left->size == right->size && left->mtime == right->mtime &&
               left->ctime == right->ctime;
    return memcmp(left->hash, right->hash, HASH_SIZE) == 0;
}

bool node_pair_next(node_pair *pair)
{
    const node *heads[2];
    for (int side = 0; side < 2; side++) {
        const node *folder = pair->folders[side];
        bool more = folder && pair->next[side] < folder->count;
        heads[side] = more ? &folder->children[pair->next[side]] : NULL;
    }
    int order = heads[0] && heads[1] ? node_compare_names(heads[0], heads[1]) : 0;
    pair->left = order <= 0 ? heads[0] : NULL;
    pair->right = order >= 0 ? heads[1] : NULL;
    pair->next[0] += pair->left != NULL;
    pair->next[1] += pair->right != NULL;
    return pair->left || pair->right;
}
