/*
 * A fetch from a peer that answers anything. Nothing may be written outside the mount, or under
 * a narrower mount.
 *
 * An input that starts with a NUL is the peer's bytes. In any other, each line is a frame: a letter
 * of TYPE_LETTERS, a letter of MODE_LETTERS and a digit for the size if it has facts, and its text.
 */
#include "../../core/copy/trees.h"

#include "util/path.h"
#include "util/text.h"

#include <assert.h>
#include <setjmp.h>

#define TYPE_LETTERS "tlmeprogd.!" /* in the order of enum frame_type */
#define MODE_LETTERS "fdlcs"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static jmp_buf refused;
static struct volume volume;
static struct tree tree;
static FILE *open_record;

void fail(CH_UNUSED const char *format, ...)
{
    longjmp(refused, 1);
}

void fail_errno(CH_UNUSED const char *format, ...)
{
    longjmp(refused, 1);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
FILE *__real_record_begin(const struct volume *owner);
FILE *__wrap_record_begin(const struct volume *owner);
int __wrap_fsync(int fd);
int __wrap_syncfs(int fd);
int __lsan_is_turned_off(void);

FILE *__wrap_record_begin(const struct volume *owner)
{
    return open_record = __real_record_begin(owner);
}

int __wrap_fsync(CH_UNUSED int fd)
{
    return 0;
}

int __wrap_syncfs(CH_UNUSED int fd)
{
    return 0;
}

/* The real program ends at a failure, and so frees nothing on that path. */
int __lsan_is_turned_off(void)
{
    return 1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t place_in(const char *letters, char letter)
{
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (size_t)(found - letters) : 0;
}

static void write_line(FILE *out, const char *line)
{
    static const uint64_t modes[] = {S_IFREG | 0644, S_IFDIR | 0555, S_IFLNK | 0777, S_IFCHR | 0644,
                                     S_IFREG | 04755};
    enum frame_type type = FRAME_TREE + place_in(TYPE_LETTERS, line[0]);
    if ((type != FRAME_ENTRY && type != FRAME_PUT) || strlen(line) < 3) {
        frame_write_text(out, type, line + 1);
        return;
    }
    const struct file_facts facts = {modes[place_in(MODE_LETTERS, line[1])],
                                     place_in("0123456789", line[2]), 1, 1};
    frame_write_entry(out, type, 0, &facts, line + 3);
}

static FILE *make_answers(const uint8_t *data, size_t size)
{
    FILE *answers = tmpfile();
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    CH_AUTO_STRVEC ch_strvec lines = {0};
    assert(answers);
    if (!data[0])
        (void)fwrite(data + 1, 1, size - 1, answers);
    ch_strvec_split(&lines, text, "\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        write_line(answers, line);
    rewind(answers);
    return answers;
}

/* The mount has a file that both sides agreed on, a symlink that leads out, and a hidden folder. */
static void make_mount(void)
{
    ch_error err;
    if (mkdir("records", 0700) < 0 || mkdir("outside", 0700) < 0 ||
        ch_make_folders("mount/hidden", 0700, &err) < 0 ||
        symlink("../outside", "mount/link") < 0 ||
        ch_write_file("mount/old", "old", 0644, false, &err) < 0)
        abort();
    tree = (struct tree){.name = "trees/a",
                         .root = "mount",
                         .comes_back = true,
                         .mark = ch_copy("m"),
                         .folder.root = -1};
    ch_strvec_push(&tree.mount_points, "hidden");
    struct row *row = tree_add(&tree, "old");
    row->facts[BASE_HERE] = row->facts[BASE_THERE] = facts_at(AT_FDCWD, "mount/old");
    tree_sort(&tree);
}

static void check_and_remove_mount(void)
{
    ch_error err;
    folder_close(&tree.folder);
    if (rmdir("outside") < 0 || rmdir("mount/hidden") < 0 || ch_remove_tree("mount", &err) < 0 ||
        ch_remove_tree("records", &err) < 0)
        abort();
    EACH_ROW (row, &tree)
        free(row->path);
    free(tree.rows);
    free(tree.mark);
    ch_strvec_free(&tree.mount_points);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/copy-frames-XXXXXX"; /* in memory, for speed */
    if (size == 0)
        return 0;
    int before = open(".", O_RDONLY | O_CLOEXEC);
    if (!mkdtemp(folder) || chdir(folder) < 0)
        abort();
    make_mount();
    volume = (struct volume){.records = "records",
                             .in = make_answers(data, size),
                             .out = fopen("/dev/null", "we"),
                             .trees = &tree,
                             .count = 1};
    if (setjmp(refused) == 0) {
        fetch_changes(&volume);
        open_record = NULL;
        apply_changes(&volume);
    }
    if (open_record)
        (void)fclose(CH_TAKE(open_record));
    (void)fclose(volume.in);
    (void)fclose(volume.out);
    check_and_remove_mount();
    /* Removing the folder fails if anything else was made in it. */
    if (fchdir(before) < 0 || close(before) < 0 || rmdir(folder) < 0)
        abort();
    return 0;
}
