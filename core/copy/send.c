/* Sends what the volume does not have yet. A change that the sandbox made is never overwritten. */
#include "trees.h"

#include "util/digest.h"
#include "util/path.h"
#include "util/text.h"

enum {
    PROGRESS_FD = 4,
    MEGABYTE = 1000 * 1000,
    NOTABLE_BYTES = 50 * MEGABYTE,
};

/* A put or a removal whose answer has not been read. */
struct request {
    struct row *row;
    struct file_facts sent;
};

struct sending {
    struct volume *volume;
    struct request *requests;
    size_t count;
    uint32_t unreadable;
};

static bool is_mount_point(const struct tree *tree, const char *path)
{
    return tree->mount_points.count && tree_leaves_out(tree, path);
}

/* A mount point is sent as an empty file or folder, so the content of a hidden path never leaves
 * the host. */
static bool add_file(void *data, const char *path, const struct file_facts *facts)
{
    struct tree *tree = data;
    bool point = is_mount_point(tree, path);
    struct file_facts empty = {.mode = S_ISDIR(facts->mode) ? S_IFDIR | 0755 : S_IFREG | 0644};
    if (!ch_list_has(ch_strvec_list(&tree->left_out), path))
        tree_row(tree, path)->facts[HERE] = point ? empty : *facts;
    return !point;
}

/* Gives the number of folders that could not be listed. */
static uint32_t list_here(struct volume *volume, struct tree *tree)
{
    struct listing listing = {.visit = add_file, .data = tree};
    if (tree->writable)
        tree_load_base(volume, tree);
    if (tree->only) {
        CH_AUTO char *path = ch_path_join(tree->root, tree->only);
        tree_row(tree, tree->only)->facts[HERE] = facts_at(AT_FDCWD, path);
    } else {
        tree_open(tree);
        folder_list(&tree->folder, &listing);
        folder_close(&tree->folder);
    }
    tree_sort(tree);
    return listing.left_out;
}

bool send_is_due(struct volume *volume)
{
    EACH_WANTED_TREE (tree, volume) {
        list_here(volume, tree);
        EACH_ROW (row, tree)
            if (row_changed_here(row))
                return true;
    }
    return false;
}

/* Without a base (see trees.h), the volume's tree holds no work of the sandbox's. Use what it has
 * now as the base, so that every difference counts as a change on the host and is sent. */
static void start_afresh(struct tree *tree)
{
    free(tree->mark);
    tree->mark = ch_random_hex(24);
    EACH_ROW (row, tree)
        row->facts[BASE_HERE] = row->facts[BASE_THERE] = row->facts[THERE];
}

static bool needs_sending(const struct tree *tree, const struct row *row)
{
    return row_changed_here(row) && !(tree->comes_back && row_changed_there(row));
}

/* Whether the volume has a file at this path that the host has removed, or has as another type. */
static bool is_in_the_way(const struct row *row)
{
    const struct file_facts *here = &row->facts[HERE];
    const struct file_facts *there = &row->facts[THERE];
    return there->mode && (here->mode & S_IFMT) != (there->mode & S_IFMT);
}

static uint32_t flags_for(const struct tree *tree, const struct row *row)
{
    bool mounted = tree->only || is_mount_point(tree, row->path);
    bool shared = ch_skip_prefix(tree->name, CH_VOLUME_STORE "/");
    return (mounted ? PUT_IN_PLACE : 0) |
           (tree->has_base && tree->comes_back ? PUT_IF_UNCHANGED : 0) |
           (!tree->has_base && !shared ? PUT_UNUSED_TREE : 0);
}

static void put(struct sending *sending, struct tree *tree, struct row *row)
{
    FILE *out = sending->volume->out;
    struct file_facts sent = row->facts[HERE];
    sent.ctime = is_in_the_way(row) ? 0 : row->facts[THERE].ctime;
    uint32_t flags = flags_for(tree, row);
    if (S_ISDIR(sent.mode) || is_mount_point(tree, row->path)) {
        frame_write_entry(out, FRAME_PUT, flags, &sent, row->path);
        if (!S_ISDIR(sent.mode))
            frame_write(out, FRAME_END, 0, NULL, 0);
    } else {
        /* A file that is mounted alone is opened by its full path, since this process is not
         * allowed to open its folder. */
        CH_AUTO char *alone = tree->only ? ch_path_join(tree->root, tree->only) : NULL;
        int parent = alone ? AT_FDCWD : folder_parent(&tree->folder, row->path, false);
        const struct outgoing file = {parent, alone ? alone : ch_path_name(row->path), row->path,
                                      flags, &(int64_t){sent.ctime}};
        if (parent == -1 || !file_send(&file, out, &sent)) {
            sending->unreadable++;
            return;
        }
    }
    sending->requests[sending->count++] = (struct request){row, sent};
}

static void send_tree(struct sending *sending, struct tree *tree)
{
    FILE *out = sending->volume->out;
    frame_write_text(out, FRAME_TREE, tree->name);
    for (size_t i = tree->count; i-- > 0;) {
        struct row *row = &tree->rows[i];
        if (!needs_sending(tree, row) || !is_in_the_way(row))
            continue;
        frame_write_entry(out, FRAME_REMOVE, flags_for(tree, row), &row->facts[THERE], row->path);
        sending->requests[sending->count++] = (struct request){.row = row};
    }
    if (!tree->only)
        tree_open(tree);
    EACH_ROW (row, tree)
        if (row->facts[HERE].mode && needs_sending(tree, row))
            put(sending, tree, row);
    folder_close(&tree->folder);
    if (!tree->has_base)
        frame_write_text(out, FRAME_MARK, tree->mark);
}

static void read_answers(const struct sending *sending)
{
    struct volume *volume = sending->volume;
    frame_write(volume->out, FRAME_FLUSH, 0, NULL, 0);
    frames_flush(volume->out);
    for (size_t i = 0; i < sending->count; i++) {
        const struct request *request = &sending->requests[i];
        frame_expect(volume->in, &volume->frame, FRAME_DONE);
        if (volume->frame.header.number)
            continue;
        request->row->facts[BASE_HERE] = request->sent;
        request->row->facts[BASE_THERE] = frame_facts(&volume->frame);
    }
    frame_expect(volume->in, &volume->frame, FRAME_FLUSH);
}

static void announce(struct volume *volume)
{
    uint64_t bytes = 0;
    size_t files = 0;
    EACH_WANTED_TREE (tree, volume)
        EACH_ROW (row, tree) {
            bool due = S_ISREG(row->facts[HERE].mode) && needs_sending(tree, row);
            bytes += due ? row->facts[HERE].size : 0;
            files += due;
        }
    if (bytes > NOTABLE_BYTES)
        (void)dprintf(PROGRESS_FD, "copilot_here: sending %zu files, %ju MB\n", files,
                      (uintmax_t)(bytes / MEGABYTE));
}

void send_trees(struct volume *volume)
{
    struct sending sending = {.volume = volume};
    EACH_WANTED_TREE (tree, volume)
        sending.unreadable += list_here(volume, tree);
    trees_list_there(volume);
    size_t rows = 1;
    EACH_WANTED_TREE (tree, volume) {
        rows += tree->count;
        if (!tree->has_base)
            start_afresh(tree);
    }
    announce(volume);
    /* Each row needs at most two requests: a removal and a put. */
    sending.requests = ch_resize(NULL, 2 * rows, sizeof *sending.requests);
    EACH_WANTED_TREE (tree, volume)
        send_tree(&sending, tree);
    read_answers(&sending);
    free(sending.requests);
    EACH_WANTED_TREE (tree, volume)
        if (tree->writable)
            tree_save_base(volume, tree);
    if (sending.unreadable)
        printf("%u files or folders could not be read, and are not in the sandbox\n",
               sending.unreadable);
}
