/* Records which image each reference names in the image store, and removes unused images. */
#include "names.h"

#include "common/json/json.h"
#include "layout.h"
#include "store.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/text.h"

#include <sys/file.h>
#include <time.h>

enum {
    RECORD_LIMIT = 1 << 16,
    SECONDS_A_DAY = 24 * 60 * 60
};

const char *image_store_path(const ch_host *host, const char *part, const char *name)
{
    return host->keep(host, "%s/" IMAGE_STORE_FOLDER "/%s%s%s", host->paths->cache, part,
                      name ? "/" : "", name ? name : "");
}

const char *image_store_path_for(const ch_host *host, const char *part, const char *reference)
{
    CH_AUTO char *key = ch_digest(reference, strlen(reference));
    return image_store_path(host, part, key);
}

int image_store_lock(const ch_host *host, int operation, ch_error *err)
{
    if (ch_make_folders(image_store_path(host, "work", NULL), 0700, err) < 0 ||
        ch_make_folders(image_store_path(host, "locks", NULL), 0700, err) < 0)
        return -1;
    return ch_lock_file(image_store_path(host, "locks", "store"), operation, err);
}

static const char *text_of(const ch_host *host, const cJSON *record, const char *key)
{
    const char *text = json_string(record, key);
    return host->keep(host, "%s", text ? text : "");
}

bool image_name_read(const ch_host *host, const char *path, image_name *name)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    if (ch_read_file(path, RECORD_LIMIT, &text, &ignored) <= 0)
        return false;
    CH_AUTO_JSON cJSON *record = cJSON_Parse(ch_strbuf_text(&text));
    *name = (image_name){.reference = text_of(host, record, "reference"),
                         .id = text_of(host, record, "id"),
                         .source = text_of(host, record, "source"),
                         .version = text_of(host, record, "version")};
    return *name->id && ch_is_folder(image_store_path(host, "unpacked", name->id));
}

int image_name_write(const ch_host *host, const image_name *name, ch_error *err)
{
    CH_AUTO_JSON cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "reference", name->reference);
    cJSON_AddStringToObject(record, "id", name->id);
    cJSON_AddStringToObject(record, "source", name->source);
    cJSON_AddStringToObject(record, "version", name->version);
    CH_AUTO char *text = json_pretty(record);
    return ch_write_file(image_store_path_for(host, "names", name->reference), text, 0600, false,
                         err);
}

static void list_part(const ch_host *host, const char *part, ch_strvec *names)
{
    ch_error ignored;
    (void)ch_list_folder(image_store_path(host, part, NULL), names, &ignored);
}

static void list_records(const ch_host *host, ch_strvec *references, ch_strvec *ids)
{
    CH_AUTO_STRVEC ch_strvec keys = {0};
    list_part(host, "names", &keys);
    CH_EACH_STRING (key, ch_strvec_list(&keys)) {
        image_name name;
        if (!image_name_read(host, image_store_path(host, "names", key), &name))
            continue;
        ch_strvec_push(references, name.reference);
        ch_strvec_push(ids, name.id);
    }
}

void image_store_list(const ch_host *host, ch_strvec *references)
{
    CH_AUTO_STRVEC ch_strvec ids = {0};
    list_records(host, references, &ids);
    ch_strvec_sort(references);
}

/* One rename takes an image out of the store, so that no run can find half of it. */
static void retire_unused_images(const ch_host *host)
{
    ch_error ignored;
    CH_AUTO_FD int lock = image_store_lock(host, LOCK_EX, &ignored);
    CH_AUTO_STRVEC ch_strvec references = {0}, named = {0}, unpacked = {0};
    if (lock < 0)
        return;
    list_records(host, &references, &named);
    list_part(host, "unpacked", &unpacked);
    CH_EACH_STRING (id, ch_strvec_list(&unpacked)) {
        const char *folder = image_store_path(host, "unpacked", id);
        CH_AUTO_FD int in_use = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (!ch_list_has(ch_strvec_list(&named), id) && flock(in_use, LOCK_EX | LOCK_NB) == 0)
            (void)rename(folder, image_store_path(host, "work", id));
    }
}

void image_store_sweep(const ch_host *host)
{
    CH_AUTO_STRVEC ch_strvec keys = {0};
    retire_unused_images(host);
    list_part(host, "work", &keys);
    CH_EACH_STRING (key, ch_strvec_list(&keys)) {
        ch_error err;
        CH_AUTO_FD int lock =
            ch_lock_file(image_store_path(host, "locks", key), LOCK_EX | LOCK_NB, &err);
        if (lock >= 0 && ch_remove_tree(image_store_path(host, "work", key), &err) < 0)
            host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
    }
}

int image_store_remove(const ch_host *host, const char *reference, ch_error *err)
{
    if (unlink(image_store_path_for(host, "names", reference)) < 0)
        return ch_fail(err, "the image store does not have %s; --list-images shows what it has",
                       reference);
    image_store_sweep(host);
    return 0;
}

/* The modification time of a name's record is when its image was last run. */
void image_store_prune(const ch_host *host, const char *repository, const char *keep, uint32_t days)
{
    CH_AUTO_STRVEC ch_strvec references = {0};
    image_store_list(host, &references);
    CH_EACH_STRING (reference, ch_strvec_list(&references)) {
        const char *tag = ch_skip_prefix(reference, repository);
        const char *record = image_store_path_for(host, "names", reference);
        struct stat status;
        if (tag && *tag == ':' && !ch_equal(reference, keep) && stat(record, &status) == 0 &&
            time(NULL) - status.st_mtime > (time_t)days * SECONDS_A_DAY)
            (void)unlink(record);
    }
    image_store_sweep(host);
}
