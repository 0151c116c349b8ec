/*
 * The input is the second of two manifests, and also a git index. No change that is found may lead
 * out of its root, and none that would be applied may enter a .git or carry a set-user-ID bit.
 */
#include "mount/undo/helper/git_files.h"
#include "mount/undo/helper/screen.h"
#include "util/path.h"
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const change *item)
{
    CH_AUTO char *whole = ch_path_join(item->root, item->path);
    CH_AUTO char *normal = ch_path_normalise(whole);
    CH_AUTO char *framed = ch_lower(ch_format("/%s/", item->path));
    if (!ch_equal(whole, normal))
        abort();
    if (!item->refusal && (strstr(framed, "/.git/") || ch_skip_prefix(framed, "/hooks/") ||
                           (item->to && (item->to->type > NODE_SYMLINK || item->to->mode & 04000))))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_MANIFEST manifest end = {0};
    CH_AUTO_STRBUF ch_strbuf entries = {0};
    ch_strbuf_add(&end.bytes, data, size);
    (void)git_index_entries(&end.bytes, 20, &entries);
    if (!manifest_decode(&end))
        return 0;
    manifest_encode(&end);
    if (end.bytes.length != size || memcmp(end.bytes.data + 25, data + 25, size - 25) != 0)
        abort();

    node files[] = {{.type = NODE_FOLDER, .name = "a"}, {.type = NODE_FILE, .name = "b"}};
    node root = {.type = NODE_FOLDER, .name = "/p", .children = files, .count = CH_COUNT(files)};
    const manifest base = {.top = {.type = NODE_FOLDER, .children = &root, .count = 1}};
    CH_AUTO_STRVEC ch_strvec fields = {0};
    AUTO_CHANGES change_set changes = {0};
    ch_strvec_push(&fields, "writable=/p", "protected=/p/hooks");
    screen_changes(&changes, &base, &end, &fields);
    EACH_CHANGE (item, &changes)
        check(item);
    return 0;
}
