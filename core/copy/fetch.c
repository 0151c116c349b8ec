/* Downloads what the sandbox changed. Nothing is written to a mount until all of it is here. */
#include "trees.h"

#include "records.h"

#include <sys/statvfs.h>

enum {
    BLOCK = 4096, /* estimated bytes on disk for each file or folder, besides its content */
    MEGABYTE = 1000 * 1000,
};

/* The disk space that the changes may still take. */
struct allowance {
    uint64_t whole, left;
    const char *largest; /* the path of the largest file so far */
    uint64_t largest_size;
};

/* Changes are on the disk twice while they are applied, so they get half of what is free. */
static void limit_to_disk(struct allowance *allowance, const char *folder)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) < 0 || !disk.f_blocks)
        return;
    uint64_t half = (uint64_t)disk.f_bavail * disk.f_frsize / 2;
    if (half < allowance->whole)
        allowance->whole = allowance->left = half;
}

static void spend(struct allowance *allowance, const char *path, uint64_t bytes)
{
    if (bytes >= allowance->largest_size) {
        allowance->largest = path;
        allowance->largest_size = bytes;
    }
    if (bytes > allowance->left)
        fail("the sandbox's changes need more than %ju MB, which is half of the free disk space; "
             "free some more. The largest file is %s",
             (uintmax_t)(allowance->whole / MEGABYTE), allowance->largest);
    allowance->left -= bytes;
}

static bool needs_fetching(const struct tree *tree, const struct row *row)
{
    if (!row_changed_there(row) || tree_leaves_out(tree, row->path))
        return false;
    return !tree->only || S_ISREG(row->facts[THERE].mode);
}

static bool has_content(const struct file_facts *facts)
{
    return S_ISREG(facts->mode) || S_ISLNK(facts->mode);
}

/* Counts the names in `path` that it does not share with `previous`. Writing a path also creates
 * its missing folders, whether or not they were listed, and each takes disk space. */
static uint64_t count_new_names(const char *path, const char *previous)
{
    for (; *path && *path == *previous; previous++)
        path++;
    uint64_t count = 1;
    for (; *path; path++)
        count += *path == '/';
    return count;
}

static void spend_on_list(struct allowance *allowance, const struct tree *tree)
{
    const char *previous = "";
    EACH_ROW (row, tree) {
        if (!row->facts[THERE].mode || !needs_fetching(tree, row))
            continue;
        spend(allowance, row->path, row->facts[THERE].size);
        spend(allowance, row->path, BLOCK * count_new_names(row->path, previous));
        previous = row->path;
    }
}

static void ask_for_files(const struct volume *volume, const struct tree *tree)
{
    frame_write_text(volume->out, FRAME_TREE, tree->name);
    EACH_ROW (row, tree)
        if (has_content(&row->facts[THERE]) && needs_fetching(tree, row))
            frame_write_entry(volume->out, FRAME_GET, 0, &row->facts[THERE], row->path);
}

static void record_content(struct volume *volume, const char *path, uint64_t size,
                           struct allowance *allowance, FILE *record)
{
    struct frame *frame = &volume->frame;
    while (frame_read_either(volume->in, frame, FRAME_DATA, FRAME_END)) {
        if (frame->header.length > size)
            fail("the other side sent more of %s than it announced", path);
        size -= frame->header.length;
        spend(allowance, path, sizeof frame->header);
        frame_write(record, FRAME_DATA, 0, frame->bytes, frame->header.length);
    }
}

static void record_symlink(struct volume *volume, const char *path, FILE *record)
{
    struct frame *frame = &volume->frame;
    frame_expect(volume->in, frame, FRAME_DATA);
    if (!*frame->bytes || strlen(frame->bytes) > BLOCK)
        fail("the other side sent the symlink %s with a target that is empty or too long", path);
    frame_write_text(record, FRAME_DATA, frame->bytes);
    frame_expect(volume->in, frame, FRAME_END);
}

/* The record gets the path that we asked for, whatever path the answer has. */
static void record_file(struct volume *volume, const struct tree *tree, const struct row *row,
                        struct allowance *allowance, FILE *record)
{
    if (!frame_read_either(volume->in, &volume->frame, FRAME_PUT, FRAME_END))
        return;
    struct file_facts facts = frame_facts(&volume->frame);
    if (!has_content(&facts) || (tree->only && !S_ISREG(facts.mode)))
        fail("the other side sent something else in place of the file %s", row->path);
    if (facts.size > row->facts[THERE].size) /* the sandbox may still be writing it */
        spend(allowance, row->path, facts.size - row->facts[THERE].size);
    frame_write_entry(record, FRAME_PUT, 0, &facts, row->path);
    if (S_ISREG(facts.mode))
        record_content(volume, row->path, facts.size, allowance, record);
    else
        record_symlink(volume, row->path, record);
    frame_write(record, FRAME_END, 0, NULL, 0);
}

static void record_tree(struct volume *volume, const struct tree *tree, struct allowance *allowance,
                        FILE *record)
{
    frame_write_text(record, FRAME_TREE, tree->name);
    /* Removals come first, in reverse order, so that a folder is emptied before it is removed. */
    for (size_t i = tree->count; i-- > 0;) {
        const struct row *row = &tree->rows[i];
        const struct file_facts *now = &row->facts[THERE];
        const struct file_facts *before = &row->facts[BASE_THERE];
        bool gone = !now->mode || S_ISDIR(now->mode) != S_ISDIR(before->mode);
        if (before->mode && gone && needs_fetching(tree, row))
            frame_write_entry(record, FRAME_REMOVE, 0, before, row->path);
    }
    EACH_ROW (row, tree) {
        if (!row->facts[THERE].mode || !needs_fetching(tree, row))
            continue;
        if (has_content(&row->facts[THERE]))
            record_file(volume, tree, row, allowance, record);
        else
            frame_write_entry(record, FRAME_PUT, 0, &row->facts[THERE], row->path);
    }
}

static bool has_changes(const struct tree *tree)
{
    EACH_ROW (row, tree)
        if (needs_fetching(tree, row))
            return true;
    return false;
}

void fetch_changes(struct volume *volume)
{
    EACH_TREE (tree, volume) {
        if (tree->comes_back && !tree->mark)
            tree_load_base(volume, tree);
        tree->wanted = tree->comes_back && tree->mark;
    }
    trees_list_there(volume);
    bool any = false;
    EACH_WANTED_TREE (tree, volume) {
        /* If the volume was replaced by an empty one, do not conclude that the sandbox has removed
         * every file. */
        if (!tree->has_base)
            printf("The other side no longer has its copy of %s\n", tree->root);
        tree->wanted = tree->has_base && has_changes(tree);
        any |= tree->wanted;
    }
    if (!any)
        return;
    struct allowance allowance = {.whole = UINT64_MAX, .left = UINT64_MAX};
    limit_to_disk(&allowance, volume->records);
    EACH_WANTED_TREE (tree, volume)
        limit_to_disk(&allowance, tree->root);
    EACH_WANTED_TREE (tree, volume)
        spend_on_list(&allowance, tree);
    EACH_WANTED_TREE (tree, volume)
        ask_for_files(volume, tree);
    frame_write(volume->out, FRAME_FLUSH, 0, NULL, 0);
    frames_flush(volume->out);
    FILE *record = record_begin(volume);
    EACH_WANTED_TREE (tree, volume)
        record_tree(volume, tree, &allowance, record);
    frame_expect(volume->in, &volume->frame, FRAME_FLUSH);
    record_commit(volume, record, RECORDS_INCOMING);
}
