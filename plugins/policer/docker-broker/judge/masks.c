#include "masks.h"

#include "owner.h"
#include "util/path.h"
#include "util/text.h"

/* Bits of Go's file mode. */
#define MODE_FOLDER (1U << 31)
#define MODE_LINK (1U << 27)

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

bool starts_only_once(const struct layout *layout)
{
    CH_EACH_STRING (folder, ch_strvec_list(&layout->folders))
        if (depth_of(folder) > 1 && depth_of(folder) <= layout->depth)
            return true;
    return false;
}

int note_mask(struct review *review, struct layout *layout, const char *target, const char *at)
{
    size_t depth = depth_of(target) + depth_of(at);
    if (depth > layout->depth)
        layout->depth = depth;
    CH_EACH_STRING (special, CH_LIST("/dev", "/proc", "/sys"))
        if (ch_path_below(target, special) || ch_path_below(special, target))
            return refuse(review, "a bind with protected paths in it cannot go on %s", target);
    return 0;
}

static int check_nesting(struct review *review, const struct layout *layout)
{
    const ch_strvec *folders = &layout->folders;
    for (size_t inner = 0; inner < folders->count; inner++)
        for (size_t outer = 0; outer < folders->count; outer++)
            if (inner != outer && depth_of(folders->items[inner]) <= layout->depth &&
                ch_path_below(folders->items[inner], folders->items[outer]))
                return malformed(review,
                                 "the mount on %s lies in the one on %s, which could displace the "
                                 "protected paths of a bind; move one of them",
                                 folders->items[inner], folders->items[outer]);
    return 0;
}

/* Gives 1 if each part of the path is a real folder in the container or is missing, and else 0. */
static int is_direct(struct review *review, const char *container, const char *path)
{
    for (const char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        CH_AUTO char *part = ch_copy_n(path, (size_t)(end - path));
        CH_AUTO char *encoded = query_encode(part);
        const struct fact *fact =
            ask_engine(review, "HEAD", NULL, "/containers/%s/archive?path=%s", container, encoded);
        if (!fact)
            return -1;
        if (fact->status == 404 && !*TEXT(fact->json, "linkTarget"))
            return 1;
        double number = cJSON_GetNumberValue(MEMBER(fact->json, "mode"));
        uint32_t mode = number >= 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
        const char *link = TEXT(fact->json, "linkTarget");
        if ((mode & (MODE_FOLDER | MODE_LINK)) != MODE_FOLDER || (*link && !ch_equal(link, part)))
            return 0;
    }
    return 1;
}

/* The engine shows an image's files only through a container. This one never runs. */
static const struct fact *create_probe(struct review *review, const cJSON *image)
{
    CH_AUTO_JSON cJSON *probe = cJSON_CreateObject();
    set_text(probe, "Image", TEXT(image, "Id"));
    json_set(probe, "Entrypoint", json_from_list(CH_LIST("true")));
    set_text(json_object_at(probe, "HostConfig"), "NetworkMode", "none");
    set_run_label(review->session, json_object_at(probe, "Labels"), LABEL_HELPER);
    set_text(MEMBER(probe, "Labels"), LABEL_OWNER, "");
    return ask_engine(review, "POST", probe, "/containers/create");
}

int check_masks(struct review *review, const struct layout *layout, const cJSON *image)
{
    if (!layout->depth)
        return 0;
    const struct fact *probe =
        check_nesting(review, layout) < 0 ? NULL : create_probe(review, image);
    if (!probe)
        return -1;
    if (probe->status != 201)
        return pass_engine_error(review, probe);
    const char *container = TEXT(probe->json, "Id");
    const char *indirect = NULL;
    CH_EACH_STRING (folder, ch_strvec_list(&layout->folders)) {
        int direct = depth_of(folder) <= layout->depth ? is_direct(review, container, folder) : 1;
        if (direct < 0)
            return -1;
        if (!direct)
            indirect = folder;
    }
    if (!ask_engine(review, "DELETE", NULL, "/containers/%s?v=1", container))
        return -1;
    if (indirect)
        return malformed(review,
                         "the way to %s in the image is not all real folders, which could "
                         "displace the protected paths of a bind; mount it elsewhere",
                         indirect);
    /* Use the ID, since the name could be moved to an unchecked image before the engine acts. */
    set_text(review->body, "Image", TEXT(image, "Id"));
    return 0;
}
