#include "mount/undo/helper/git_files.h"

#include "mount/undo/helper/objects.h"
#include "util/path.h"
#include "util/text.h"

/* The layout of an index is in gitformat-index(5). */
enum {
    INDEX_HEADER_SIZE = 12,
    ENTRY_MODE_OFFSET = 24,
    ENTRY_ID_OFFSET = 40,
    FLAG_EXTENDED = 0x40,      /* in the high byte of an entry's flags */
    FLAG_SKIP_WORKTREE = 0x40, /* in the high byte of its extended flags */
    EXTENSION_HEADER_SIZE = 8,
    SHA1_SIZE = 20,
    SHA256_SIZE = 32,
};

enum {
    LARGE_FILE_LIMIT = 1 << 30,
    REF_LIMIT = 4096,
};

bool looks_like_git_dir(const node *folder)
{
    return ch_equal(ch_path_name(folder->name), ".git") ||
           (node_child(folder, "HEAD") &&
            (node_child(folder, "commondir") ||
             (node_child(folder, "objects") && node_child(folder, "refs"))));
}

static uint32_t big_endian(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

/* Appends one entry's mode, object ID, flags and name. Returns the entry's length in the index, or
 * 0 if it does not fit in the `left` bytes that remain. */
static size_t add_entry(const uint8_t *entry, size_t left, uint32_t version, size_t id_size,
                        ch_strbuf *entries)
{
    size_t at = ENTRY_ID_OFFSET + id_size;
    if (left < at + 4)
        return 0;
    bool extended = entry[at] & FLAG_EXTENDED;
    const uint8_t flags[] = {entry[at] & ~FLAG_EXTENDED,
                             extended ? entry[at + 2] & ~FLAG_SKIP_WORKTREE : 0};
    size_t name = at += extended ? 4 : 2;
    /* In version 4 a variable-length number comes before the name. Skip it, because its last byte
     * may be 0 and would look like the end of the name. */
    while (version == 4 && at < left && (entry[at++] & 0x80))
        continue;
    const uint8_t *end = memchr(entry + at, '\0', left - at);
    if (!end)
        return 0;
    size_t length = (size_t)(end - entry) + 1;
    ch_strbuf_add(entries, entry + ENTRY_MODE_OFFSET, 4);
    ch_strbuf_add(entries, entry + ENTRY_ID_OFFSET, id_size);
    ch_strbuf_add(entries, flags, sizeof flags);
    ch_strbuf_add(entries, entry + name, length - name);
    /* Earlier versions pad each entry to a multiple of 8 bytes. */
    length = version == 4 ? length : (length + 7) / 8 * 8;
    return length <= left ? length : 0;
}

bool git_index_entries(const ch_strbuf *index, size_t id_size, ch_strbuf *entries)
{
    const uint8_t *bytes = (const uint8_t *)index->data;
    if (index->length < INDEX_HEADER_SIZE + id_size || memcmp(bytes, "DIRC", 4) != 0)
        return false;
    /* The header has the version at offset 4 and the number of entries at 8. The file ends with a
     * checksum of the same size as an object ID. */
    size_t at = INDEX_HEADER_SIZE, end = index->length - id_size;
    for (uint32_t count = big_endian(bytes + 8); count > 0; count--) {
        size_t length = add_entry(bytes + at, end - at, big_endian(bytes + 4), id_size, entries);
        if (!length)
            return false;
        at += length;
    }
    while (end - at >= EXTENSION_HEADER_SIZE) {
        size_t length = EXTENSION_HEADER_SIZE + (size_t)big_endian(bytes + at + 4);
        if (length > end - at)
            return false;
        if (memcmp(bytes + at, "link", 4) == 0) /* a split index keeps entries in another file */
            ch_strbuf_add(entries, bytes + at, length);
        at += length;
    }
    return at == end;
}

static bool read_file(const node *item, uint64_t limit, ch_strbuf *content)
{
    return node_is(item, NODE_FILE) && item->size <= limit && objects_read(item, content) == 0;
}

static bool read_entries(const node *item, ch_strbuf *entries)
{
    CH_AUTO_STRBUF ch_strbuf index = {0};
    if (!item || !(item->flags & NODE_IN_GIT_DIR) || !ch_equal(item->name, "index") ||
        !read_file(item, LARGE_FILE_LIMIT, &index))
        return false;
    ch_strbuf_puts(entries, "");
    if (git_index_entries(&index, SHA1_SIZE, entries))
        return true;
    ch_strbuf_truncate(entries, 0);
    return git_index_entries(&index, SHA256_SIZE, entries);
}

bool git_index_same(const node *left, const node *right)
{
    CH_AUTO_STRBUF ch_strbuf first = {0}, second = {0};
    return left && right && read_entries(left, &first) && read_entries(right, &second) &&
           first.length == second.length && memcmp(first.data, second.data, first.length) == 0;
}

static void add_loose_refs(const node *item, const char *name, ch_strvec *lines)
{
    CH_AUTO_STRBUF ch_strbuf value = {0};
    if (!item || strchr(name, ' ') || ch_has_suffix(name, ".lock"))
        return;
    if (read_file(item, REF_LIMIT, &value))
        ch_strvec_pushf(lines, "%s %s", name, ch_trim(value.data));
    EACH_CHILD (child, item) {
        CH_AUTO char *inner = ch_path_join(name, child->name);
        add_loose_refs(child, inner, lines);
    }
}

/* An undo may write a packed ref as a loose file, so its name must be safe to use as a path. */
static bool is_ref_name(const char *name)
{
    return ch_skip_prefix(name, "refs/") && !strstr(name, "/.") && !strstr(name, "//") &&
           !strchr(name, ' ') && !ch_has_suffix(name, "/");
}

/* Adds a line "NAME VALUE" for HEAD and each ref, sorted. A loose ref overrides a packed one. */
static void list_refs(const node *git_dir, ch_strvec *lines)
{
    CH_AUTO_STRBUF ch_strbuf packed = {0};
    CH_AUTO_STRVEC ch_strvec packed_lines = {0};
    if (read_file(node_child(git_dir, "packed-refs"), LARGE_FILE_LIMIT, &packed))
        ch_strvec_split(&packed_lines, packed.data, "\n");
    CH_EACH_STRING (line, ch_strvec_list(&packed_lines)) {
        const char *space = strchr(line, ' ');
        if (space && is_ref_name(space + 1) && !node_is(node_at(git_dir, space + 1), NODE_FILE))
            ch_strvec_pushf(lines, "%s %.*s", space + 1, (int)(space - line), line);
    }
    CH_EACH_STRING (name, CH_LIST("HEAD", "refs"))
        add_loose_refs(node_child(git_dir, name), name, lines);
    ch_strvec_sort(lines);
}

void git_compare_refs(const node *old_dir, const node *new_dir, ch_strvec *refs)
{
    CH_AUTO_STRVEC ch_strvec old = {0}, new = {0};
    list_refs(old_dir, &old);
    list_refs(new_dir, &new);
    const char *const *left = ch_strvec_list(&old), *const *right = ch_strvec_list(&new);
    while (*left || *right) {
        int order = !*left ? 1 : !*right ? -1 : strncmp(*left, *right, strcspn(*left, " ") + 1);
        const char *line = order <= 0 ? *left : *right;
        CH_AUTO char *name = ch_copy_n(line, strcspn(line, " "));
        const char *old_value = order <= 0 ? *left++ + strlen(name) + 1 : "";
        const char *new_value = order >= 0 ? *right++ + strlen(name) + 1 : "";
        if (!ch_equal(old_value, new_value))
            ch_strvec_push(refs, name, old_value, new_value);
    }
}
