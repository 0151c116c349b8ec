/* Downloads what the sandbox changed. Nothing is written to a mount until all of it is here. */
#include "trees.h"

#include "records.h"

static bool is_due(const struct tree *tree, const struct row *row)
{
    if (!row_changed_there(row) || tree_leaves_out(tree, row->path))
        return false;
    return !tree->only || S_ISREG(row->facts[THERE].mode);
}

static bool has_content(const struct file_facts *facts)
{
    return S_ISREG(facts->mode) || S_ISLNK(facts->mode);
}

static void ask_for_files(const struct volume *volume, const struct tree *tree)
{
    frame_write_text(volume->out, FRAME_TREE, tree->name);
    EACH_ROW (row, tree)
        if (has_content(&row->facts[THERE]) && is_due(tree, row))
            frame_write_entry(volume->out, FRAME_GET, 0, &row->facts[THERE], row->path);
}

/* The record gets the path that we asked for, whatever path the answer has. */
static void record_file(struct volume *volume, const struct tree *tree, const struct row *row,
                        FILE *record)
{
    if (!frame_read_either(volume->in, &volume->frame, FRAME_PUT, FRAME_END))
        return;
    struct file_facts facts = frame_facts(&volume->frame);
    if (!has_content(&facts) || (tree->only && !S_ISREG(facts.mode)))
        fail("the other side sent something else in place of the file %s", row->path);
    frame_write_entry(record, FRAME_PUT, 0, &facts, row->path);
    if (S_ISREG(facts.mode)) {
        file_forward(volume->in, record);
        return;
    }
    frame_expect(volume->in, &volume->frame, FRAME_DATA);
    frame_write_text(record, FRAME_DATA, volume->frame.bytes);
    frame_expect(volume->in, &volume->frame, FRAME_END);
    frame_write(record, FRAME_END, 0, NULL, 0);
}

static void record_tree(struct volume *volume, const struct tree *tree, FILE *record)
{
    frame_write_text(record, FRAME_TREE, tree->name);
    for (size_t i = tree->count; i-- > 0;) {
        const struct row *row = &tree->rows[i];
        const struct file_facts *now = &row->facts[THERE];
        const struct file_facts *before = &row->facts[BASE_THERE];
        bool gone = !now->mode || S_ISDIR(now->mode) != S_ISDIR(before->mode);
        if (before->mode && gone && is_due(tree, row))
            frame_write_entry(record, FRAME_REMOVE, 0, before, row->path);
    }
    EACH_ROW (row, tree) {
        if (!row->facts[THERE].mode || !is_due(tree, row))
            continue;
        if (has_content(&row->facts[THERE]))
            record_file(volume, tree, row, record);
        else
            frame_write_entry(record, FRAME_PUT, 0, &row->facts[THERE], row->path);
    }
}

static bool has_changes(const struct tree *tree)
{
    EACH_ROW (row, tree)
        if (is_due(tree, row))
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
        /* An empty volume in the place of ours must not read as the removal of every file. */
        if (!tree->has_base)
            printf("The other side no longer has its copy of %s\n", tree->root);
        tree->wanted = tree->has_base && has_changes(tree);
        any |= tree->wanted;
    }
    if (!any)
        return;
    EACH_WANTED_TREE (tree, volume)
        ask_for_files(volume, tree);
    frame_write(volume->out, FRAME_FLUSH, 0, NULL, 0);
    frames_flush(volume->out);
    FILE *record = record_begin(volume);
    EACH_WANTED_TREE (tree, volume)
        record_tree(volume, tree, record);
    frame_expect(volume->in, &volume->frame, FRAME_FLUSH);
    record_commit(volume, record, RECORDS_INCOMING);
}
