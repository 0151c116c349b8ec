/* A container's volumes and binds. The engine is given them all afresh, as HostConfig.Mounts. */
#include "../protocol.h"
#include "endpoints.h"
#include "masks.h"
#include "util/path.h"
#include "util/text.h"

enum {
    MOUNT_LIMIT = 64
};

struct mounting {
    struct review *review;
    cJSON *mounts;
    struct layout layout;
    size_t asked_count;
    bool binds; /* the client asked for at least one bind */
};

static void mounting_free(struct mounting *mounting)
{
    cJSON_Delete(mounting->mounts);
    ch_strvec_free(&mounting->layout.folders);
    ch_strvec_free(&mounting->layout.targets);
}

/* Podman joins a mount's fields with commas or colons, and splits them again. */
static int check_path(struct review *review, const char *path)
{
    if (review->session->podman && strpbrk(path, ",:\"\r\n"))
        return refuse(review, "Podman would misread the punctuation in the path %s", path);
    return 0;
}

/* Notes a place where the client wants something mounted, and gives its normal form or NULL. */
static const char *add_target(struct mounting *mounting, const char *target, bool folder)
{
    if (++mounting->asked_count > MOUNT_LIMIT) {
        refuse(mounting->review, "a container can ask for at most %d mounts", MOUNT_LIMIT);
        return NULL;
    }
    if (*target != '/') {
        malformed(mounting->review, "the mount target \"%s\" must be an absolute path", target);
        return NULL;
    }
    if (check_path(mounting->review, target) < 0)
        return NULL;
    ch_strvec *targets = &mounting->layout.targets;
    ch_strvec_adopt(targets, ch_path_normalise(target));
    if (folder)
        ch_strvec_push(&mounting->layout.folders, targets->items[targets->count - 1]);
    return targets->items[targets->count - 1];
}

static cJSON *add_mount(struct mounting *mounting, const char *type, const char *source,
                        const char *target, bool read_only)
{
    cJSON *mount = cJSON_CreateObject();
    cJSON_AddItemToArray(mounting->mounts, mount);
    set_text(mount, "Type", type);
    set_text(mount, "Source", source);
    set_text(mount, "Target", target);
    cJSON_AddBoolToObject(mount, "ReadOnly", read_only);
    return mount;
}

/* Mounts a folder that we hold open. `device` is its path under /proc, and becomes the device of a
 * local volume. */
static void hold_folder(struct mounting *mounting, const char *device, const char *target,
                        bool read_only)
{
    const struct session *session = mounting->review->session;
    CH_AUTO char *name = ch_format("copilot_here-%s-%s", session->id, ch_path_name(device));
    cJSON *mount = add_mount(mounting, "volume", name, target, read_only);
    cJSON *options = json_object_at(mount, "VolumeOptions");
    cJSON_AddTrueToObject(options, "NoCopy");
    set_run_label(session, json_object_at(options, "Labels"), LABEL_HELPER);
    cJSON *driver = json_object_at(options, "DriverConfig");
    set_text(driver, "Name", "local");
    set_text(json_object_at(driver, "Options"), "type", "none");
    set_text(json_object_at(driver, "Options"), "o", "bind");
    set_text(json_object_at(driver, "Options"), "device", device);
}

/* Gives 1 for a folder and 0 for a file. */
static int add_piece(struct mounting *mounting, const struct piece *piece, const char *top,
                     bool create)
{
    struct review *review = mounting->review;
    struct source source = {0};
    ch_error err;
    CH_AUTO char *shown = ch_path_join(piece->mount->target, piece->within);
    if (sources_find(&review->session->sources, &review->session->view, piece, create, &source,
                     &err) < 0)
        return malformed(review, "cannot bind %s: %s", shown, err.message);
    CH_AUTO char *path = source.path;
    CH_AUTO char *target = ch_path_join(top, piece->at);
    if (check_path(review, path) < 0 || check_path(review, target) < 0)
        return -1;
    if (source.kind == SOURCE_HELD) {
        hold_folder(mounting, path, target, piece->read_only);
        return 1;
    }
    bool read_only = piece->read_only || source.kind == SOURCE_COPY;
    cJSON *mount = add_mount(mounting, "bind", path, target, read_only);
    /* What the host has mounted below a read-only bind would stay writable. */
    if (read_only && source.folder)
        cJSON_AddTrueToObject(json_object_at(mount, "BindOptions"), "NonRecursive");
    return source.folder;
}

static int add_plain_bind(struct mounting *mounting, const char *source, const char *wanted,
                          bool read_only, bool folder)
{
    const char *target = add_target(mounting, wanted, folder);
    if (!target || check_path(mounting->review, source) < 0)
        return -1;
    add_mount(mounting, "bind", source, target, read_only);
    return 0;
}

static int add_socket(struct mounting *mounting, const char *target)
{
    const char *socket = mounting->review->session->socket;
    if (!socket)
        return refuse(mounting->review, "an engine in a VM cannot share the broker's socket");
    return add_plain_bind(mounting, socket, target, true, false);
}

static int add_bind(struct mounting *mounting, const char *source, const char *wanted,
                    bool read_only, bool create)
{
    struct review *review = mounting->review;
    const struct view *view = &review->session->view;
    if (*source != '/')
        return malformed(review, "the bind source \"%s\" must be an absolute path", source);
    CH_AUTO char *path = ch_path_normalise(source);
    mounting->binds = true;
    if (has_word(SANDBOX_SOCKET " /run/docker.sock", path))
        return add_socket(mounting, wanted);
    const struct view_mount *holder = view_holder(view, path);
    if (holder && holder->access == CH_ACCESS_HIDDEN)
        return refuse(review, "%s is hidden from the sandbox", path);
    CH_AUTO struct piece *pieces = ch_resize(NULL, view->count + 1, sizeof *pieces);
    size_t count = view_pieces(view, path, read_only, pieces);
    if (!count) {
        if (need_waiver(review, GUARD_BINDS, "a bind of %s, which is outside the sandbox's mounts,",
                        path) < 0)
            return -1;
        return add_plain_bind(mounting, path, wanted, read_only, true);
    }
    const char *target = add_target(mounting, wanted, false);
    int folder = target ? add_piece(mounting, &pieces[0], target, create) : -1;
    if (folder < 0)
        return -1;
    if (folder || count > 1)
        ch_strvec_push(&mounting->layout.folders, target);
    for (size_t i = 1; i < count; i++)
        if (note_mask(review, &mounting->layout, target, pieces[i].at) < 0 ||
            add_piece(mounting, &pieces[i], target, false) < 0)
            return -1;
    return 0;
}

/* Creates the volume if it is missing. Creating a volume that exists also succeeds, so the labels
 * in the engine's answer are checked to see that it is the sandbox's. */
static int need_volume(struct review *review, const char *name, const cJSON *options)
{
    const struct fact *fact = find_own(review, &volume_kind, name);
    if (!fact || fact->status == 200)
        return fact ? 0 : -1;
    CH_AUTO_JSON cJSON *volume = cJSON_CreateObject();
    set_text(volume, "Name", name);
    json_set(volume, "Labels", cJSON_Duplicate(MEMBER(options, "Labels"), true));
    set_text(volume, "Driver", TEXT(options, "DriverConfig", "Name"));
    if (MEMBER(options, "DriverConfig", "Options"))
        json_set(volume, "DriverOpts",
                 cJSON_Duplicate(MEMBER(options, "DriverConfig", "Options"), true));
    fact = ask_engine(review, "POST", volume, "/volumes/create");
    if (!fact)
        return -1;
    return is_own(review->session, fact->json) ? 0 : pass_engine_error(review, fact);
}

/* An empty name makes it anonymous. */
static int add_volume(struct mounting *mounting, const char *name, const char *wanted,
                      bool read_only, const cJSON *given)
{
    struct review *review = mounting->review;
    const char *target = add_target(mounting, wanted, true);
    if (!target)
        return -1;
    if (ch_skip_prefix(name, "copilot_here-"))
        return refuse(review, "volumes named copilot_here-* are the broker's own");
    if (review->session->podman && check_path(review, TEXT(given, "Subpath")) < 0)
        return -1;
    if (review->session->podman && !*name) {
        json_object_at(json_object_at(review->body, "Volumes"), target);
        return 0;
    }
    cJSON *options = given ? cJSON_Duplicate(given, true) : cJSON_CreateObject();
    json_set(add_mount(mounting, "volume", name, target, read_only), "VolumeOptions", options);
    set_run_label(review->session, json_object_at(options, "Labels"), LABEL_OWNER);
    return *name ? need_volume(review, name, options) : 0;
}

/* SOURCE:TARGET[:OPTIONS]. The options z and Z are dropped, as they relabel the host's files. */
static int add_short_form(struct mounting *mounting, const char *text)
{
    CH_AUTO_STRVEC ch_strvec parts = {0};
    CH_AUTO_STRVEC ch_strvec options = {0};
    ch_strvec_split(&parts, text, ":");
    if (!parts.count || parts.count > 3)
        return malformed(mounting->review, "the bind \"%s\" is not SOURCE:TARGET[:OPTIONS]", text);
    if (parts.count == 1)
        return add_volume(mounting, "", parts.items[0], false, NULL);
    ch_strvec_split(&options, parts.count == 3 ? parts.items[2] : "", ",");
    CH_EACH_STRING (option, ch_strvec_list(&options))
        if (!has_word("ro rw z Z nocopy private rprivate cached delegated consistent", option))
            return refuse(mounting->review, "the bind option %s cannot be kept within the sandbox",
                          option);
    bool read_only = ch_list_has(ch_strvec_list(&options), "ro");
    if (*parts.items[0] == '/')
        return add_bind(mounting, parts.items[0], parts.items[1], read_only, true);
    CH_AUTO_JSON cJSON *volume = cJSON_CreateObject();
    cJSON_AddBoolToObject(volume, "NoCopy", ch_list_has(ch_strvec_list(&options), "nocopy"));
    return add_volume(mounting, parts.items[0], parts.items[1], read_only, volume);
}

static int add_long_form(struct mounting *mounting, const cJSON *wanted)
{
    const char *type = TEXT(wanted, "Type");
    const char *source = TEXT(wanted, "Source");
    const char *target = TEXT(wanted, "Target");
    bool read_only = cJSON_IsTrue(MEMBER(wanted, "ReadOnly"));
    if (ch_equal(type, "bind"))
        return add_bind(mounting, source, target, read_only,
                        cJSON_IsTrue(MEMBER(wanted, "BindOptions", "CreateMountpoint")));
    if (ch_equal(type, "volume"))
        return add_volume(mounting, source, target, read_only, MEMBER(wanted, "VolumeOptions"));
    if (!ch_equal(type, "tmpfs"))
        return refuse(mounting->review, "a mount must be a bind, volume or tmpfs, not \"%s\"",
                      type);
    target = add_target(mounting, target, true);
    if (!target)
        return -1;
    cJSON *mount = add_mount(mounting, type, "", target, read_only);
    if (MEMBER(wanted, "TmpfsOptions"))
        json_set(mount, "TmpfsOptions", cJSON_Duplicate(MEMBER(wanted, "TmpfsOptions"), true));
    return 0;
}

static int check_tmpfs(struct mounting *mounting, const cJSON *item)
{
    CH_AUTO_STRVEC ch_strvec options = {0};
    ch_strvec_split(&options, text_of(item), ",");
    CH_EACH_STRING (option, ch_strvec_list(&options)) {
        CH_AUTO char *name = ch_copy_n(option, strcspn(option, "="));
        if (!has_word("rw ro exec noexec nosuid nodev noatime size mode uid gid nr_inodes", name))
            return refuse(mounting->review, "the tmpfs option %s is not a safe one", name);
    }
    return add_target(mounting, item->string, true) ? 0 : -1;
}

/* The engine would make these by itself, without our label. */
static int add_anonymous(struct mounting *mounting, const cJSON *volumes)
{
    JSON_EACH (item, cJSON_IsObject(volumes) ? volumes : NULL) {
        CH_AUTO char *rooted = ch_format("/%s", item->string);
        CH_AUTO char *target = ch_path_normalise(rooted);
        bool taken = ch_list_has(ch_strvec_list(&mounting->layout.targets), target);
        JSON_EACH (mount, mounting->mounts)
            taken |= ch_equal(TEXT(mount, "Target"), target);
        if (!taken && add_volume(mounting, "", target, false, NULL) < 0)
            return -1;
    }
    return 0;
}

static int add_all(struct mounting *mounting, const cJSON *host, const cJSON *image)
{
    CH_AUTO_JSON cJSON *volumes = cJSON_DetachItemFromObject(mounting->review->body, "Volumes");
    JSON_EACH (item, MEMBER(host, "Binds"))
        if (add_short_form(mounting, item->valuestring) < 0)
            return -1;
    JSON_EACH (item, MEMBER(host, "Mounts"))
        if (add_long_form(mounting, item) < 0)
            return -1;
    JSON_EACH (item, MEMBER(host, "Tmpfs"))
        if (check_tmpfs(mounting, item) < 0)
            return -1;
    if (add_anonymous(mounting, volumes) < 0)
        return -1;
    return add_anonymous(mounting, MEMBER(image, "Config", "Volumes"));
}

static const char *binds_label(const struct mounting *mounting)
{
    if (starts_only_once(&mounting->layout))
        return BINDS_ONCE;
    /* For a container that is not running, Podman copies straight to a bind's source. */
    if (mounting->layout.depth || (mounting->binds && mounting->review->session->podman))
        return BINDS_MASKED;
    return mounting->binds ? BINDS_PLAIN : "";
}

int judge_mounts(struct review *review, cJSON *host, const cJSON *image)
{
    CH_CLEANUP(mounting_free) struct mounting mounting = {review, cJSON_CreateArray()};
    if (add_all(&mounting, host, image) < 0 || check_masks(review, &mounting.layout, image) < 0)
        return -1;
    cJSON_DeleteItemFromObject(host, "Binds");
    json_set(host, "Mounts", CH_TAKE(mounting.mounts));
    set_text(MEMBER(review->body, "Labels"), LABEL_BINDS, binds_label(&mounting));
    /* The engine must not restart the container by itself. After this run, the source paths of its
     * binds could lead to something else. */
    if (mounting.binds)
        cJSON_DeleteItemFromObject(host, "RestartPolicy");
    return 0;
}

int judge_volume_create(struct review *review)
{
    const char *name = TEXT(review->body, "Name");
    if (ch_skip_prefix(name, "copilot_here-"))
        return refuse(review, "volumes named copilot_here-* are the broker's own");
    if (*name && !find_own(review, &volume_kind, name))
        return -1;
    set_run_label(review->session, json_object_at(review->body, "Labels"), LABEL_OWNER);
    return 0;
}

/* Podman accepts a prefix of a volume's name. If this volume has just been removed, the request
 * could remove one of the user's whose name starts the same way. */
int judge_volume_remove(struct review *review)
{
    if (!review->session->podman)
        return 0;
    CH_AUTO char *filters = ch_format("{\"name\":[\"%s\"]}", review->subject);
    CH_AUTO char *encoded = query_encode(filters);
    const struct fact *fact = ask_engine(review, "GET", NULL, "/volumes?filters=%s", encoded);
    if (!fact)
        return -1;
    if (fact->status != 200)
        return pass_engine_error(review, fact);
    JSON_EACH (volume, MEMBER(fact->json, "Volumes"))
        if (ch_skip_prefix(TEXT(volume, "Name"), review->subject) &&
            !is_own(review->session, volume))
            return malformed(review,
                             "Podman could take %s for a volume of the user's whose name starts "
                             "so; it will be removed when the sandbox ends",
                             review->subject);
    return 0;
}
