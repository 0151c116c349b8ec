/* Decides from the setting image.pull whether to pull an image, and cleans up old images. */
#include "pull.h"

#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>
#include <time.h>

enum {
    SECONDS_A_DAY = 24 * 60 * 60,
    DAYS_TO_KEEP = 7,
    REPOSITORY_LIMIT = 512
};

int check_repository(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-/:");
    if (isalnum((unsigned char)*name) && !name[length] && length <= REPOSITORY_LIMIT &&
        !ch_has_suffix(name, "/") && !strchr(ch_path_name(name), ':'))
        return 0;
    return ch_fail(err,
                   "\"%.200s\" is not an image repository; give one without a tag, such as "
                   "registry.example.com/team/copilot_here",
                   name);
}

int has_image(const ch_host *host, const char *reference, ch_error *err)
{
    const ch_image_facts *facts = NULL;
    if (host->inspect_image(host, reference, &facts, err) < 0)
        return -1;
    return facts->id != NULL;
}

bool never_changes(const char *reference)
{
    return strchr(reference, '@') || ch_skip_prefix(reference, "localhost/") ||
           ch_skip_prefix(reference, "sha256:");
}

/* Returns the path of a stamp file, whose modification time records an image's last pull or a
 * repository's last clean-up. */
static char *stamp_of(const ch_host *host, const char *reference)
{
    CH_AUTO char *digest = ch_digest(reference, strlen(reference));
    return ch_format("%s/pulls/%.32s", host->paths->cache, digest);
}

static bool stamped_today(const ch_host *host, const char *reference)
{
    CH_AUTO char *stamp = stamp_of(host, reference);
    struct stat status;
    if (stat(stamp, &status) < 0)
        return false;
    time_t age = time(NULL) - status.st_mtime;
    return age > -SECONDS_A_DAY && age < SECONDS_A_DAY;
}

static void set_stamp(const ch_host *host, const char *reference)
{
    CH_AUTO char *stamp = stamp_of(host, reference);
    ch_error unwritten;
    if (ch_write_file(stamp, reference, 0600, false, &unwritten) < 0)
        host->say(host, CH_LEVEL_DEBUG, "%s", unwritten.message);
}

void clean_up(const ch_host *host, const char *repository, const char *keep)
{
    CH_AUTO char *key = ch_format("clean-up of %s", repository);
    if (!ch_setting_on(host, "image.cleanup") || stamped_today(host, key))
        return;
    set_stamp(host, key);
    host->prune_images(host, repository, keep, DAYS_TO_KEEP);
}

int pull_now(const ch_host *host, const char *reference, ch_error *err)
{
    if (host->pull_image(host, reference, err) < 0)
        return -1;
    set_stamp(host, reference);

    /* A repository that a project names may be one whose images the user wants to keep. */
    const ch_value *repository = host->value(host, "image.repository");
    const char *rest = repository ? ch_skip_prefix(reference, repository->text) : NULL;
    if (rest && *rest == ':' && repository->layer != CH_LAYER_LOCAL)
        clean_up(host, repository->text, reference);
    return 0;
}

int pull_if_due(const ch_host *host, const char *reference, pull_policy policy, ch_error *err)
{
    if (policy == PULL_NEVER)
        return 0;
    if (policy == PULL_MISSING || never_changes(reference) ||
        (policy == PULL_DAILY && stamped_today(host, reference))) {
        int present = has_image(host, reference, err);
        if (present)
            return present < 0 ? -1 : 0;
    }
    ch_error failure;
    if (pull_now(host, reference, &failure) == 0)
        return 0;
    int present = has_image(host, reference, err);
    if (present < 0)
        return -1;
    if (!present)
        return ch_fail(err,
                       "the image %s is not on this machine and could not be pulled: %s\n"
                       "Check its name, the network and your sign-in to the registry, or choose "
                       "another with --image",
                       reference, failure.message);
    host->say(host, CH_LEVEL_WARNING,
              "could not pull %s, so this run uses the local copy (--no-pull skips the attempt)",
              reference);
    host->say(host, CH_LEVEL_DEBUG, "%s", failure.message);
    return 0;
}

/* A pull may replace a local image with a registry's, so a project's settings can only make pulls
 * less frequent. Later values of the enum pull less often. */
pull_policy chosen_pull_policy(const ch_host *host)
{
    uint64_t policy = PULL_ALWAYS;
    CH_EACH_VALUE (value, host, "image.pull")
        if (value->layer != CH_LAYER_LOCAL || value->number > policy)
            policy = value->number;
    return (pull_policy)policy;
}

pull_policy pull_policy_of(const ch_host *host, const ch_plan *plan)
{
    pull_policy policy = chosen_pull_policy(host);
    bool offline = ch_network_of(host, plan) == CH_NETWORK_NONE;
    return offline && policy != PULL_NEVER ? PULL_MISSING : policy;
}
