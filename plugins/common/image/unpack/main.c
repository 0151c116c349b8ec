/*
 * unpack-image WORK: turns the download in a work folder of the image store into an image's folder,
 * and prints the image's ID. See layout.h. All of the input is hostile, so this program can write
 * nothing outside WORK. With --artifact before WORK, the result is the content of its one layer.
 */
#include "common/image/layout.h"
#include "common/json/json.h"
#include "layer.h"
#include "util/confine.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define AUTO_TREE CH_CLEANUP(tree_free)

enum {
    JSON_LIMIT = 8 << 20,
    LAYER_LIMIT = 256
};

/* The manifest chooses these names, and a saved image may hold symlinks. */
static char *find_download(const char *folder, const char *name, ch_error *err)
{
    const char *digest = name ? ch_skip_prefix(name, "sha256:") : NULL;
    CH_AUTO char *path = name ? ch_path_join(folder, digest ? digest : name) : NULL;
    CH_AUTO char *real = path ? realpath(path, NULL) : NULL;
    if (real && ch_path_below(real, folder))
        return CH_TAKE(real);
    (void)ch_fail(err, "a part that its manifest names is missing, or the manifest is too old");
    return NULL;
}

static cJSON *read_json(const char *folder, const char *name, ch_strbuf *text, ch_error *err)
{
    CH_AUTO char *path = find_download(folder, name, err);
    if (!path || ch_read_file(path, JSON_LIMIT, text, err) < 0)
        return NULL;
    cJSON *json = cJSON_Parse(ch_strbuf_text(text));
    if (!json)
        (void)ch_fail(err, "%.100s is not JSON", name);
    return json;
}

/* A saved image names its parts by path, and a registry's manifest by digest. */
static const char *part_name(const cJSON *part)
{
    return cJSON_IsString(part) ? part->valuestring : json_string(part, "digest");
}

static int apply_layers(struct tree *tree, const char *download, const cJSON *layers,
                        const cJSON *config, ch_error *err)
{
    const cJSON *digests = cJSON_GetObjectItem(cJSON_GetObjectItem(config, "rootfs"), "diff_ids");
    int count = cJSON_GetArraySize(layers);
    if (count > LAYER_LIMIT)
        return ch_fail(err, "it has more than %d layers", LAYER_LIMIT);
    if (count != cJSON_GetArraySize(digests))
        return ch_fail(err, "its manifest and its configuration list different layers");
    for (int i = 0; i < count; i++) {
        const char *digest = cJSON_GetStringValue(cJSON_GetArrayItem(digests, i));
        const char *expected = digest ? ch_skip_prefix(digest, "sha256:") : NULL;
        CH_AUTO char *path = find_download(download, part_name(cJSON_GetArrayItem(layers, i)), err);
        if (!path || layer_apply(tree, path, expected ? expected : "", err) < 0)
            return ch_fail_within(err, "layer %d of %d", i + 1, count);
    }
    tree_finish(tree);
    return 0;
}

static int extract_saved(const char *work, const char *download, ch_error *err)
{
    CH_AUTO char *saved = ch_path_join(work, IMAGE_SAVED);
    AUTO_TREE struct tree tree = {.root = download};
    if (!ch_exists(saved))
        return 0;
    if (ch_make_folders(download, 0700, err) < 0 || layer_apply(&tree, saved, NULL, err) < 0)
        return -1;
    return ch_remove_tree(saved, err);
}

static int unpack(const char *work, ch_error *err)
{
    CH_AUTO char *download = ch_path_join(work, IMAGE_DOWNLOAD);
    CH_AUTO char *result = ch_path_join(work, IMAGE_RESULT);
    CH_AUTO char *root = ch_path_join(result, IMAGE_ROOT);
    CH_AUTO_STRBUF ch_strbuf manifest_text = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (extract_saved(work, download, err) < 0)
        return -1;
    CH_AUTO_JSON cJSON *listing = read_json(download, "manifest.json", &manifest_text, err);
    const cJSON *manifest = cJSON_IsArray(listing) ? listing->child : listing;
    const char *config_name = part_name(cJSON_GetObjectItem(manifest, "config"));
    CH_AUTO_JSON cJSON *config = listing ? read_json(download, config_name, &text, err) : NULL;
    AUTO_TREE struct tree tree = {.root = root};
    if (!config || ch_make_folders(result, 0700, err) < 0 || ch_make_folders(root, 0755, err) < 0 ||
        apply_layers(&tree, download, cJSON_GetObjectItem(manifest, "layers"), config, err) < 0 ||
        ch_write_below(result, IMAGE_CONFIG, text.data, text.length, 0600, false, err) < 0 ||
        ch_write_below(result, IMAGE_READ_ONLY_LIST, ch_strbuf_text(&tree.read_only),
                       tree.read_only.length, 0600, false, err) < 0 ||
        ch_remove_tree(download, err) < 0)
        return -1;
    /* After a power cut, an image with empty files would look whole. */
    CH_AUTO_FD int folder = open(result, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || syncfs(folder) < 0)
        return ch_fail_errno(err, "cannot write it to the disk");
    CH_AUTO char *id = ch_digest(text.data, text.length);
    printf("%s", id);
    return 0;
}

static int unpack_artifact(const char *work, ch_error *err)
{
    CH_AUTO char *download = ch_path_join(work, IMAGE_DOWNLOAD);
    CH_AUTO char *result = ch_path_join(work, IMAGE_RESULT);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_JSON cJSON *manifest = read_json(download, "manifest.json", &text, err);
    const char *name = part_name(json_first(cJSON_GetObjectItem(manifest, "layers")));
    CH_AUTO char *path = manifest ? find_download(download, name, err) : NULL;
    AUTO_TREE struct tree tree = {.root = result};
    if (!path || ch_make_folders(result, 0700, err) < 0)
        return -1;
    return layer_apply(&tree, path, NULL, err);
}

int main(int argc, char **argv)
{
    ch_error err = {"usage: unpack-image [--artifact] WORK"};
    bool artifact = argc == 3 && ch_equal(argv[1], "--artifact");
    CH_AUTO char *work = argc == 2 || artifact ? realpath(argv[argc - 1], NULL) : NULL;
    umask(022);
    if (work && ch_confine(&(ch_confinement){.writable = CH_LIST(work)}, &err) == 0 &&
        (artifact ? unpack_artifact : unpack)(work, &err) == 0)
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "%s\n", err.message);
    return EXIT_FAILURE;
}
