/* Fetches an image from an engine, an archive or a registry, and unpacks it into the store. */
#include "source.h"

#include "layout.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#include <sys/file.h>

enum {
    ID_LENGTH = 64,
    MANIFEST_SECONDS = 60
};

static const char *archive_path(const char *reference)
{
    CH_EACH_STRING (transport, CH_LIST("docker-archive:", "oci-archive:", "oci:"))
        if (ch_skip_prefix(reference, transport))
            return reference + strlen(transport);
    return NULL;
}

bool source_is_archive(const char *reference)
{
    return archive_path(reference);
}

bool source_find_archive(const ch_host *host, const char *reference, image_source *source)
{
    const char *rest = archive_path(reference);
    CH_AUTO char *written = ch_copy_n(rest, strcspn(rest, ":"));
    CH_AUTO char *path = ch_path_expand(written, host->paths->home, host->paths->current);
    CH_AUTO char *file = ch_path_join(path, ch_is_folder(path) ? "index.json" : "");
    struct stat status;
    if (stat(file, &status) < 0)
        return false;
    const char *version = host->keep(host, "%s %lld %lld %lld", path, (long long)status.st_size,
                                     (long long)status.st_ino, (long long)status.st_ctime);
    *source = (image_source){
        .name = {.reference = reference, .source = SOURCE_ARCHIVE, .version = version},
        .location = host->keep(host, "%.*s%s%s", (int)(rest - reference), reference, path,
                               rest + strlen(written))};
    return true;
}

bool source_find_engine(const ch_host *host, const char *reference, image_source *source)
{
    const ch_image_facts *facts;
    const ch_engine *engine = host->engine_with_image(host, reference, &facts);
    if (engine)
        *source = (image_source){
            .name = {.reference = reference, .source = SOURCE_ENGINE, .version = facts->id},
            .engine = engine};
    return engine;
}

static int begin_skopeo(const char *command, const char *location, ch_strvec *argv, ch_error *err)
{
    char *skopeo = ch_find_program("skopeo");
    if (!skopeo)
        return ch_fail(err,
                       "fetching an image without an engine needs skopeo; install that package");
    ch_strvec_adopt(argv, skopeo);
    ch_strvec_push(argv, command);
    /* As Docker does, accept plain HTTP from a registry on this machine. */
    CH_EACH_STRING (loopback, CH_LIST("docker://127.0.0.1:", "docker://localhost:"))
        if (ch_skip_prefix(location, loopback))
            ch_strvec_pushf(argv, "--%stls-verify=false", ch_equal(command, "copy") ? "src-" : "");
    return 0;
}

/* Shortens the error to CAUSE, from skopeo's last line: time="..." level=fatal msg="CAUSE". */
static int fail_with_cause(ch_error *err)
{
    const char *start = strstr(err->message, "level=fatal msg=\"");
    CH_AUTO_STRBUF ch_strbuf cause = {0};
    for (const char *at = start ? strchr(start, '"') + 1 : ""; *at && *at != '"'; at++) {
        if (*at == '\\' && at[1])
            at++;
        ch_strbuf_add(&cause, at, 1);
    }
    return cause.length ? ch_fail(err, "%s", cause.data) : -1;
}

/* skopeo refuses a reference with both a tag and a digest, where engines go by the digest. */
static const char *registry_location(const ch_host *host, const char *reference)
{
    const char *digest = strchr(reference, '@');
    const char *name = ch_path_name(reference);
    int length =
        (int)(digest ? (size_t)(name - reference) + strcspn(name, ":@") : strlen(reference));
    return host->keep(host, "docker://%.*s%s", length, reference, digest ? digest : "");
}

int source_find_registry(const ch_host *host, const char *reference, image_source *source,
                         ch_error *err)
{
    const char *location = registry_location(host, reference);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO_STRBUF ch_strbuf manifest = {0};
    if (begin_skopeo("inspect", location, &argv, err) < 0)
        return -1;
    ch_strvec_push(&argv, "--raw", location);
    const ch_process process = {.argv = ch_strvec_list(&argv), .tied = true};
    if (ch_run(&process, MANIFEST_SECONDS, &manifest, err) != 0)
        return fail_with_cause(err);
    CH_AUTO char *digest = ch_digest(ch_strbuf_text(&manifest), manifest.length);
    *source = (image_source){.name = {.reference = reference,
                                      .source = SOURCE_REGISTRY,
                                      .version = host->keep(host, "%s", digest)},
                             .location = location};
    return 0;
}

static int save_from_engine(const ch_host *host, const image_source *source, const char *work,
                            ch_error *err)
{
    host->say(host, CH_LEVEL_INFO, "copying the image %s from %s", source->name.reference,
              source->engine->name);
    CH_AUTO_FD int saved = ch_open_below(work, IMAGE_SAVED, O_WRONLY | O_CREAT, 0600, err);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, source->engine->cli);
    ch_strvec_push(&argv, "save", source->name.version);
    const ch_process process = {.argv = ch_strvec_list(&argv), .out = CH_FD(saved), .tied = true};
    return saved < 0 || ch_run(&process, 0, NULL, err) != 0 ? -1 : 0;
}

static int copy_with_skopeo(const ch_host *host, const image_source *source, const char *work,
                            ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    if (begin_skopeo("copy", source->location, &argv, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_INFO, "fetching %s", source->name.reference);
    ch_strvec_push(&argv, source->location);
    ch_strvec_pushf(&argv, "dir:%s/" IMAGE_DOWNLOAD, work);
    const ch_process process = {.argv = ch_strvec_list(&argv),
                                .out = CH_FD(isatty(STDERR_FILENO) ? STDERR_FILENO : -1),
                                .tied = true};
    return ch_run(&process, 0, NULL, err) == 0 ? 0 : fail_with_cause(err);
}

static int unpack(const ch_host *host, const char *work, image_name *name, ch_error *err)
{
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "unpack-image");
    CH_AUTO_STRBUF ch_strbuf id = {0};
    host->say(host, CH_LEVEL_INFO, "unpacking it, which is needed only once");
    if (ch_run(&(ch_process){.argv = CH_LIST(program, work), .tied = true}, 0, &id, err) != 0)
        return ch_fail_within(err, "cannot unpack it");
    if (id.length != ID_LENGTH || strspn(id.data, "0123456789abcdef") != ID_LENGTH)
        return ch_fail(err, "%s did not print an image ID; install copilot_here again", program);
    name->id = host->keep(host, "%s", id.data);
    return 0;
}

static int publish(const ch_host *host, const char *work, const image_name *name, ch_error *err)
{
    CH_AUTO_FD int lock = image_store_lock(host, LOCK_SH, err);
    CH_AUTO char *result = ch_path_join(work, IMAGE_RESULT);
    const char *folder = image_store_path(host, "unpacked", name->id);
    if (lock < 0 || ch_make_folders(image_store_path(host, "unpacked", NULL), 0700, err) < 0)
        return -1;
    if (rename(result, folder) < 0 && !ch_is_folder(folder))
        return ch_fail_errno(err, "cannot make %s", folder);
    return image_name_write(host, name, err);
}

/* An engine's image ID is usually the same as the store's, so an image that is already unpacked
 * under another name need not be copied again. */
static bool is_unpacked(const ch_host *host, const image_source *source, image_name *name)
{
    const char *digest = ch_skip_prefix(source->name.version, "sha256:");
    name->id = digest ? digest : source->name.version;
    return source->engine && strspn(name->id, "0123456789abcdef") == ID_LENGTH &&
           !name->id[ID_LENGTH] && ch_is_folder(image_store_path(host, "unpacked", name->id));
}

static bool is_stored(const ch_host *host, const image_name *wanted)
{
    image_name stored;
    return image_name_read(host, image_store_path_for(host, "names", wanted->reference), &stored) &&
           ch_equal(stored.version, wanted->version);
}

static int fetch_under_lock(const ch_host *host, const image_source *source, ch_error *err)
{
    image_name name = source->name;
    const char *work = image_store_path_for(host, "work", name.reference);
    if (is_stored(host, &name))
        return 0;
    if (ch_remove_tree(work, err) < 0 || ch_make_folders(work, 0700, err) < 0)
        return -1;
    if (!is_unpacked(host, source, &name) &&
        ((source->engine ? save_from_engine : copy_with_skopeo)(host, source, work, err) < 0 ||
         unpack(host, work, &name, err) < 0))
        return -1;
    return publish(host, work, &name, err);
}

static int lock_reference(const ch_host *host, const char *reference, ch_error *err)
{
    const char *path = image_store_path_for(host, "locks", reference);
    if (ch_make_folders(image_store_path(host, "locks", NULL), 0700, err) < 0)
        return -1;
    int lock = ch_lock_file(path, LOCK_EX | LOCK_NB, err);
    if (lock >= 0 || errno != EWOULDBLOCK)
        return lock;
    host->say(host, CH_LEVEL_INFO, "waiting for another run to fetch %s", reference);
    return ch_lock_file(path, LOCK_EX, err);
}

int source_fetch(const ch_host *host, const image_source *source, ch_error *err)
{
    if (is_stored(host, &source->name))
        return 0;
    int lock = lock_reference(host, source->name.reference, err);
    int result = lock < 0 ? -1 : fetch_under_lock(host, source, err);
    ch_close(&lock);
    image_store_sweep(host);
    return result;
}

static int fetch_artifact(const ch_host *host, const char *reference, const char *folder,
                          ch_error *err)
{
    const image_source source = {.name.reference = reference,
                                 .location = registry_location(host, reference)};
    const char *work = image_store_path_for(host, "work", reference);
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "unpack-image");
    CH_AUTO char *result = ch_path_join(work, IMAGE_RESULT);
    CH_AUTO char *parent = ch_path_parent(folder);
    const ch_process process = {.argv = CH_LIST(program, "--artifact", work), .tied = true};
    if (ch_remove_tree(work, err) < 0 || ch_make_folders(work, 0700, err) < 0 ||
        copy_with_skopeo(host, &source, work, err) < 0 || ch_run(&process, 0, NULL, err) != 0 ||
        ch_make_folders(parent, 0700, err) < 0)
        return -1;
    return rename(result, folder) < 0 ? ch_fail_errno(err, "cannot make %s", folder) : 0;
}

int source_fetch_artifact(const ch_host *host, const char *reference, const char *folder,
                          ch_error *err)
{
    int lock = lock_reference(host, reference, err);
    int result = lock < 0            ? -1
                 : ch_exists(folder) ? 0
                                     : fetch_artifact(host, reference, folder, err);
    ch_close(&lock);
    image_store_sweep(host);
    return result;
}
