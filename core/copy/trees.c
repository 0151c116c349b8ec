/* Builds each tree's table of files from the host's records and the peer's lists. See trees.h. */
#include "trees.h"

#include "records.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 64 << 20,
    ROW_LIMIT = 8 << 20,         /* files in the lists of one volume */
    PATH_BYTES_LIMIT = 1u << 30, /* and the length of all their paths */
};

static void take_field(struct tree *tree, char letter, const char *text)
{
    tree->root = letter == FIELD_ROOT ? text : tree->root;
    tree->only = letter == FIELD_ONLY ? text : tree->only;
    tree->writable |= letter == FIELD_WRITABLE;
    tree->comes_back |= letter == FIELD_COMES_BACK;
    tree->last_wins |= letter == FIELD_LAST_WINS;
    tree->updated |= letter == FIELD_UPDATED;
    if (letter == FIELD_LEFT_OUT)
        ch_strvec_push(&tree->left_out, text);
    if (letter == FIELD_MOUNT_POINT || letter == FIELD_LEFT_OUT)
        ch_strvec_push(&tree->mount_points, text);
}

void trees_load(struct volume *volume)
{
    static ch_strbuf fields;
    ch_error err;
    if (ch_read_below(volume->records, RECORDS_TREES, FILE_LIMIT, &fields, &err) < 0)
        fail("%s", err.message);
    if (!fields.length || fields.data[0] != FIELD_VERSION ||
        !ch_equal(fields.data + 1, RECORDS_VERSION))
        fail("%s was not written by this version of copilot_here", volume->records);
    for (const char *at = fields.data; at < fields.data + fields.length; at += strlen(at) + 1) {
        if (*at == FIELD_TREE) {
            volume->trees = ch_resize(volume->trees, volume->count + 1, sizeof *volume->trees);
            volume->trees[volume->count++] = (struct tree){.name = at + 1, .folder.root = -1};
        } else if (volume->count) {
            take_field(&volume->trees[volume->count - 1], *at, at + 1);
        }
    }
}

void tree_open(struct tree *tree)
{
    if ((tree->folder.root = open(tree->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        fail_errno("cannot open %s", tree->root);
}

bool tree_leaves_out(const struct tree *tree, const char *path)
{
    CH_EACH_STRING (point, ch_strvec_list(&tree->mount_points))
        if (*path == *point && ch_path_below(path, point))
            return true;
    return (tree->only && !ch_equal(path, tree->only)) || strstr(path, PARTIAL_FILE);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

struct row *tree_add(struct tree *tree, const char *path)
{
    if (tree->count == tree->capacity) {
        tree->capacity = tree->capacity * 2 + 16;
        tree->rows = ch_resize(tree->rows, tree->capacity, sizeof *tree->rows);
    }
    tree->rows[tree->count] = (struct row){.path = ch_copy(path)};
    return &tree->rows[tree->count++];
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct row *)left)->path, ((const struct row *)right)->path);
}

void tree_sort(struct tree *tree)
{
    if (tree->count == tree->sorted)
        return;
    qsort(tree->rows, tree->count, sizeof *tree->rows, by_path);
    struct row *last = tree->rows;
    for (struct row *row = last + 1; row < tree->rows + tree->count; row++) {
        if (by_path(row, last) != 0) {
            *++last = *row;
            continue;
        }
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (row->facts[side].mode)
                last->facts[side] = row->facts[side];
        free(row->path);
    }
    tree->sorted = tree->count = (size_t)(last - tree->rows) + 1;
}

struct row *tree_row(struct tree *tree, const char *path)
{
    const struct row key = {.path = (char *)path};
    struct row *found =
        tree->sorted ? bsearch(&key, tree->rows, tree->sorted, sizeof key, by_path) : NULL;
    return found ? found : tree_add(tree, path);
}

bool row_changed_here(const struct row *row)
{
    return !facts_match(&row->facts[HERE], &row->facts[BASE_HERE]);
}

/* A program can give an edited file its old size and mtime, but not its old ctime. */
bool row_changed_there(const struct row *row)
{
    return !facts_match(&row->facts[THERE], &row->facts[BASE_THERE]) ||
           row->facts[THERE].ctime != row->facts[BASE_THERE].ctime;
}

/* ---- The base -------------------------------------------------------------------------------- */

static char *base_name(const struct tree *tree)
{
    return ch_format("%s.base", ch_path_name(tree->name));
}

/* After the mark, each row is a FRAME_ENTRY with our facts, then a FRAME_DONE with the volume's. */
void tree_load_base(struct volume *volume, struct tree *tree)
{
    CH_AUTO char *name = base_name(tree);
    CH_AUTO char *path = ch_path_join(volume->records, name);
    struct frame *frame = &volume->frame;
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT)
        fail_errno("cannot read %s", path);
    if (!file)
        return;
    frame_expect(file, frame, FRAME_MARK);
    tree->mark = ch_copy(frame->bytes);
    while (frame_read_either(file, frame, FRAME_ENTRY, FRAME_END)) {
        struct row *row = tree_add(tree, frame_path(frame));
        row->facts[BASE_HERE] = frame_facts(frame);
        frame_expect(file, frame, FRAME_DONE);
        row->facts[BASE_THERE] = frame_facts(frame);
    }
    (void)fclose(file);
    tree_sort(tree);
}

void tree_save_base(const struct volume *volume, const struct tree *tree)
{
    CH_AUTO char *name = base_name(tree);
    FILE *file = record_begin(volume);
    frame_write_text(file, FRAME_MARK, tree->mark);
    EACH_ROW (row, tree) {
        if (!row->facts[BASE_HERE].mode && !row->facts[BASE_THERE].mode)
            continue;
        frame_write_entry(file, FRAME_ENTRY, 0, &row->facts[BASE_HERE], row->path);
        frame_write(file, FRAME_DONE, 0, &row->facts[BASE_THERE], sizeof(struct file_facts));
    }
    frame_write(file, FRAME_END, 0, NULL, 0);
    record_commit(volume, file, name);
}

FILE *record_begin(const struct volume *volume)
{
    CH_AUTO char *path = ch_path_join(volume->records, PARTIAL_FILE);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno("cannot make %s", path);
    return frames_open(fd, "w");
}

void record_commit(const struct volume *volume, FILE *file, const char *name)
{
    CH_AUTO char *partial = ch_path_join(volume->records, PARTIAL_FILE);
    CH_AUTO char *path = ch_path_join(volume->records, name);
    if (fflush(file) != 0 || fsync(fileno(file)) < 0 || fclose(file) != 0 ||
        rename(partial, path) < 0)
        fail_errno("cannot write %s", path);
}

/* ---- The volume's lists ---------------------------------------------------------------------- */

static void await_peer(struct volume *volume)
{
    int first = getc(volume->in);
    if (first == FRAMES_NEED_PROGRAM) {
        ch_error err;
        CH_AUTO_STRBUF ch_strbuf program = {0};
        if (ch_read_file(volume->program, FILE_LIMIT, &program, &err) <= 0)
            fail_errno("cannot read %s", volume->program);
        (void)fwrite(program.data, 1, program.length, volume->out);
        frames_flush(volume->out);
        first = getc(volume->in);
    }
    if (first != FRAMES_READY)
        fail("the other side did not answer");
    volume->program = NULL;
}

static void read_list(struct volume *volume, struct tree *tree)
{
    struct frame *frame = &volume->frame;
    frame_expect(volume->in, frame, FRAME_MARK);
    tree->has_base = ch_equal(frame->bytes, tree->mark);
    while (frame_read_either(volume->in, frame, FRAME_ENTRY, FRAME_END)) {
        volume->listed_bytes += frame->header.length;
        if (++volume->listed_rows > ROW_LIMIT || volume->listed_bytes > PATH_BYTES_LIMIT)
            fail("the sandbox has more than %d files, or their paths are too long", ROW_LIMIT);
        tree_row(tree, frame_path(frame))->facts[THERE] = frame_facts(frame);
    }
    if (frame->header.number && tree->comes_back)
        printf("%u folders in the sandbox are nested too deeply to be copied back\n",
               frame->header.number);
    tree_sort(tree);
}

void trees_list_there(struct volume *volume)
{
    if (volume->program)
        await_peer(volume);
    EACH_WANTED_TREE (tree, volume) {
        frame_write_text(volume->out, FRAME_TREE, tree->name);
        frame_write(volume->out, FRAME_LIST, 0, NULL, 0);
    }
    frame_write(volume->out, FRAME_FLUSH, 0, NULL, 0);
    frames_flush(volume->out);
    EACH_WANTED_TREE (tree, volume)
        read_list(volume, tree);
    frame_expect(volume->in, &volume->frame, FRAME_FLUSH);
}
