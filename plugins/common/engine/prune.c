/*
 * prune-images ENGINE REPOSITORY DAYS [KEEP]
 *
 * Removes the repository's images that are older than DAYS, but for KEEP and any that a container
 * uses. An image that also has a name elsewhere only loses the repository's names.
 */
#include "json.h"
#include "util/spawn.h"
#include "util/strvec.h"
#include "util/text.h"

#include <time.h>

enum {
    CALL_SECONDS = 600,
    DAY_SECONDS = 24 * 60 * 60,
    MOST_DAYS = 1000000
};

struct job {
    const char *cli;
    const char *repository;
    const char *keep_id;
    time_t oldest_kept;
};

static bool call(const char *const *argv, ch_strbuf *output)
{
    ch_error ignored;
    return ch_run(&(ch_process){.argv = argv}, CALL_SECONDS, output, &ignored) == 0;
}

/* Strips the "docker.io/" prefixes that Podman shows and Docker leaves out. */
static const char *short_name(const char *name)
{
    CH_EACH_STRING (prefix, CH_LIST("docker.io/library/", "docker.io/"))
        if (ch_skip_prefix(name, prefix))
            return name + strlen(prefix);
    return name;
}

/* Adds those of the list's names that are the repository's, and gives how many there are in all. */
static int add_our_names(const struct job *job, const cJSON *list, ch_strvec *ours)
{
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        const char *name = cJSON_IsString(item) ? item->valuestring : "";
        const char *rest = ch_skip_prefix(short_name(name), short_name(job->repository));
        if (rest && (*rest == ':' || *rest == '@') && !strchr(rest, '/'))
            ch_strvec_push(ours, name);
    }
    return cJSON_GetArraySize(list);
}

/* The names to remove, or the ID of an image whose tag has moved on to a newer one. */
static void choose_names(const struct job *job, const cJSON *image, ch_strvec *names)
{
    if (add_our_names(job, engine_member(image, "RepoTags"), names) > 0)
        return;
    CH_AUTO_STRVEC ch_strvec former = {0};
    int all = add_our_names(job, engine_member(image, "RepoDigests"), &former) +
              add_our_names(job, engine_member(image, "NamesHistory"), &former);
    if (all > 0 && (size_t)all == former.count)
        ch_strvec_push(names, engine_text(image, "Id"));
}

static bool is_old(const struct job *job, const cJSON *image)
{
    struct tm created = {0};
    return strptime(engine_text(image, "Created"), "%Y-%m-%dT%H:%M:%S", &created) &&
           timegm(&created) < job->oldest_kept;
}

static bool is_unused(const struct job *job, const char *id)
{
    CH_AUTO char *filter = ch_format("--filter=ancestor=%s", id);
    CH_AUTO_STRBUF ch_strbuf users = {0};
    return call(CH_LIST(job->cli, "ps", "--all", "--quiet", filter), &users) && !users.length;
}

static void prune(const struct job *job, const cJSON *image)
{
    const char *id = engine_text(image, "Id");
    CH_AUTO_STRVEC ch_strvec names = {0};
    choose_names(job, image, &names);
    if (!names.count || ch_equal(id, job->keep_id) || !is_old(job, image) || !is_unused(job, id))
        return;
    /* Never by force, so the engine refuses one that has come into use meanwhile. */
    CH_EACH_STRING (name, ch_strvec_list(&names))
        call(CH_LIST(job->cli, "rmi", name), NULL);
}

static cJSON *inspect_all(const char *cli)
{
    CH_AUTO_STRBUF ch_strbuf ids = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRVEC ch_strvec argv = {0};
    if (!call(CH_LIST(cli, "image", "ls", "--quiet"), &ids) || !ids.length)
        return NULL;
    ch_strvec_push(&argv, cli, "image", "inspect");
    ch_strvec_split(&argv, ids.data, "\n");
    /* It fails if one has gone meanwhile, and still prints the others. */
    call(ch_strvec_list(&argv), &text);
    return cJSON_Parse(text.data);
}

int main(int argc, char **argv)
{
    uint64_t days;
    if (argc < 4 || !ch_parse_number(argv[3], MOST_DAYS, &days))
        return EXIT_FAILURE;
    struct job job = {.cli = argv[1],
                      .repository = argv[2],
                      .oldest_kept = time(NULL) - (time_t)days * DAY_SECONDS};
    CH_AUTO_STRBUF ch_strbuf kept = {0};
    if (argc > 4) {
        if (!call(CH_LIST(job.cli, "image", "inspect", "--format={{.Id}}", argv[4]), &kept))
            return EXIT_FAILURE;
        job.keep_id = ch_trim(kept.data);
    }
    ENGINE_JSON cJSON *images = inspect_all(job.cli);
    for (const cJSON *image = images ? images->child : NULL; image; image = image->next)
        prune(&job, image);
    return EXIT_SUCCESS;
}
