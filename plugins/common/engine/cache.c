/* Caches an engine's slow answers on disk, for a day or until their stamp changes. */
#include "parts.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/text.h"

#include <time.h>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

enum {
    KEEP_SECONDS = 24 * 60 * 60
};

char *engine_stamp(const char *path)
{
    struct stat facts = {0};
    if (path)
        (void)stat(path, &facts);
    return ch_format("%ju %jd %jd.%ld", (uintmax_t)facts.st_ino, (intmax_t)facts.st_size,
                     (intmax_t)facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
}

static char *entry_path(const ch_host *host, const char *name)
{
    const struct engine *engine = host->state;
    CH_AUTO char *key =
        ch_format("%s\n%u\n%s", engine->selector ? engine->selector : "", geteuid(), name);
    CH_AUTO char *digest = ch_digest(key, strlen(key));
    return ch_format("%s/engines/%s-%.24s.json", host->paths->cache, engine->dialect->name, digest);
}

cJSON *engine_recall(const ch_host *host, const char *name, const char *stamp)
{
    CH_AUTO char *path = entry_path(host, name);
    struct stat facts;
    if (stat(path, &facts) < 0 || labs(time(NULL) - facts.st_mtime) > KEEP_SECONDS)
        return NULL;
    ENGINE_JSON cJSON *entry = engine_read_json(path);
    if (!ch_equal(engine_text(entry, "stamp"), stamp))
        return NULL;
    return cJSON_DetachItemFromObject(entry, "value");
}

void engine_remember(const ch_host *host, const char *name, const char *stamp, const cJSON *value)
{
    if (host->request && host->request->dry_run)
        return;
    ENGINE_JSON cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "stamp", stamp);
    cJSON_AddItemToObject(entry, "value", cJSON_Duplicate(value, true));
    CH_AUTO char *text = cJSON_PrintUnformatted(entry);
    CH_AUTO char *path = entry_path(host, name);
    ch_error err;
    if (text && ch_write_file(path, text, 0600, false, &err) < 0)
        host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
}
