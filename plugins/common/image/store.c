/* Inspects, pulls and opens the images of the image store. See store.h. */
#include "store.h"

#include "common/json/json.h"
#include "layout.h"
#include "source.h"
#include "util/file.h"
#include "util/spawn.h"
#include "util/text.h"

#include <sys/file.h>

enum {
    CONFIG_LIMIT = 8 << 20
};

static bool read_name(const ch_host *host, const char *reference, image_name *name)
{
    return image_name_read(host, image_store_path_for(host, "names", reference), name);
}

/* Finds the archive or engine that has the image now. An image that the store got from a registry
 * is updated only by a pull, so engines are not asked about it unless the runtime is itself an
 * engine. */
static bool find_local_source(const ch_host *host, const char *reference, image_source *source)
{
    image_name stored;
    if (source_is_archive(reference))
        return source_find_archive(host, reference, source);
    bool is_pulled =
        read_name(host, reference, &stored) && ch_equal(stored.source, SOURCE_REGISTRY);
    bool runtime_is_engine =
        host->runtime(host) && (host->runtime(host)->runtime->can & CH_IS_ENGINE);
    return (!is_pulled || runtime_is_engine) && source_find_engine(host, reference, source);
}

static cJSON *read_config(const ch_host *host, const char *id, ch_error *err)
{
    const char *folder = image_store_path(host, "unpacked", id);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    cJSON *config = ch_read_below(folder, IMAGE_CONFIG, CONFIG_LIMIT, &text, err) > 0
                        ? cJSON_Parse(ch_strbuf_text(&text))
                        : NULL;
    if (!config)
        (void)ch_fail(err, "%s is damaged; remove that folder, and the image is fetched again",
                      folder);
    return config;
}

int image_store_inspect(const ch_host *host, const char *reference, ch_image_facts *facts,
                        ch_error *err)
{
    image_source source;
    image_name name;
    bool is_local = find_local_source(host, reference, &source);
    if (is_local && source.engine) {
        const ch_image_facts *engines;
        (void)host->engine_with_image(host, reference, &engines);
        facts->id = engines->id;
        facts->architecture = engines->architecture;
        return 0;
    }
    if (is_local && source_fetch(host, &source, err) < 0)
        return ch_fail_within(err, "cannot use the image %s", reference);
    if (!read_name(host, reference, &name))
        return 0;
    CH_AUTO_JSON cJSON *config = read_config(host, name.id, err);
    const char *architecture = json_string(config, "architecture");
    facts->id = host->keep(host, "sha256:%s", name.id);
    facts->architecture = host->keep(host, "%s", architecture ? architecture : "");
    return config ? 0 : -1;
}

static int pull_with_engine(const ch_engine *engine, const char *reference, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, engine->cli);
    ch_strvec_push(&argv, "pull", "--", reference);
    const ch_process process = {.argv = ch_strvec_list(&argv),
                                .out = CH_FD(isatty(STDERR_FILENO) ? STDERR_FILENO : -1),
                                .tied = true};
    return ch_run(&process, 0, NULL, err) == 0 ? 0 : -1;
}

int image_store_pull(const ch_host *host, const char *reference, ch_error *err)
{
    image_source source;
    bool is_local = find_local_source(host, reference, &source);
    if (source_is_archive(reference))
        return is_local ? source_fetch(host, &source, err) : ch_fail(err, "there is no such file");
    /* An engine that has the image downloads only the layers that changed. */
    const ch_engine *engine = is_local ? source.engine : NULL;
    CH_AUTO char *skopeo = ch_find_program("skopeo");
    if (engine || (!skopeo && host->describe_engine(host, &engine, err) == 0))
        return pull_with_engine(engine, reference, err);
    if (source_find_registry(host, reference, &source, err) < 0)
        return -1;
    return source_fetch(host, &source, err);
}

static int open_stored(const ch_host *host, const char *reference, stored_image *image,
                       ch_error *err)
{
    CH_AUTO_FD int store = image_store_lock(host, LOCK_SH, err);
    image_name name;
    if (store < 0)
        return -1;
    if (!read_name(host, reference, &name))
        return ch_fail(err,
                       "it is not on this machine; allow a pull, or choose another with --image");
    const char *folder = image_store_path(host, "unpacked", name.id);
    CH_AUTO_FD int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_SH) < 0)
        return ch_fail_errno(err, "cannot lock %s", folder);
    CH_AUTO_JSON cJSON *config = read_config(host, name.id, err);
    if (!config)
        return -1;
    *image = (stored_image){.id = name.id,
                            .folder = folder,
                            .root = host->keep(host, "%s/" IMAGE_ROOT, folder),
                            .lock = ch_take_fd(&lock)};
    JSON_EACH (item, cJSON_GetObjectItem(cJSON_GetObjectItem(config, "config"), "Env"))
        if (cJSON_IsString(item) && *item->valuestring != '=' && strchr(item->valuestring, '='))
            ch_strvec_push(&image->environment, item->valuestring);
    (void)utimensat(AT_FDCWD, image_store_path_for(host, "names", reference), NULL, 0);
    return 0;
}

int image_store_open(const ch_host *host, const char *reference, stored_image *image, ch_error *err)
{
    image_source source;
    if ((find_local_source(host, reference, &source) && source_fetch(host, &source, err) < 0) ||
        open_stored(host, reference, image, err) < 0)
        return ch_fail_within(err, "cannot use the image %s", reference);
    return 0;
}

void image_store_close(stored_image *image)
{
    if (image->id)
        ch_close(&image->lock);
    ch_strvec_free(&image->environment);
    *image = (stored_image){0};
}
