/* Loads, fetches and orders a dev container's features, and writes the steps that install them. */
#include "features.h"

#include "common/image/build.h"
#include "common/image/source.h"
#include "context.h"
#include "scripts.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"
#include "variables.h"

#include <ctype.h>

#define METADATA "devcontainer-feature.json"
#define IN_IMAGE "/tmp/dev-container-features"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    FEATURE_LIMIT = 100,
    DEPTH_LIMIT = 20,
    METADATA_LIMIT = 1 << 20
};

/* ---- Loading --------------------------------------------------------------------------------- */

static int keep_folder(struct config *config, const char *folder, int depth, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (depth > DEPTH_LIMIT)
        return ch_fail(err, "%s is more than %d folders deep", folder, DEPTH_LIMIT);
    if (ch_list_folder(folder, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        struct stat status;
        bool is_folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
        if (is_folder ? keep_folder(config, path, depth + 1, err) < 0
                      : !config_keep_file(config, path, err))
            return -1;
    }
    return 0;
}

static int load_local(const ch_host *host, struct config *config, struct feature *feature,
                      ch_error *err)
{
    if (!(feature->folder = config_path(host, config, feature->id, err)))
        return -1;
    CH_AUTO char *path = ch_path_join(feature->folder, METADATA);
    const struct project_file *file = config_keep_file(config, path, err);
    if (!file || !(feature->metadata = config_parse(&file->content, err)))
        return -1;
    return keep_folder(config, feature->folder, 0, err);
}

/* Whether two IDs name one feature, in whatever version. */
static bool is_same_feature(const char *left, const char *right)
{
    size_t length = (size_t)(ch_path_name(left) - left) + strcspn(ch_path_name(left), ":@");
    /* strchr() also matches the final NUL, so `right` may have no version. */
    return strncasecmp(left, right, length) == 0 && strchr(":@", right[length]);
}

static struct feature *find_feature(struct feature *list, const char *id)
{
    while (list && !is_same_feature(list->id, id))
        list = list->next;
    return list;
}

static int add_feature(const ch_host *host, struct config *config, const cJSON *item, ch_error *err)
{
    struct feature **link = &config->features;
    size_t count = 0;
    for (; *link; link = &(*link)->next)
        count++;
    if (count >= FEATURE_LIMIT)
        return ch_fail(err, "there are more than %d features", FEATURE_LIMIT);
    struct feature *feature = *link = ch_alloc(sizeof *feature);
    const char *id = item->string;
    *feature = (struct feature){.id = id, .options = item, .is_local = *id == '.'};
    if (feature->is_local)
        return load_local(host, config, feature, err);
    if (strstr(id, "://") || !strchr(id, '/') || id[strspn(id, NAME_CHARACTERS ".-/:@")])
        return ch_fail(
            err,
            "it must be a reference to a registry, or a folder of the project such as ./tools");
    CH_AUTO char *key = ch_digest(id, strlen(id));
    feature->folder = host->keep(host, "%s/" FEATURE_CACHE "/%s", host->paths->cache, key);
    return 0;
}

int features_load(const ch_host *host, struct config *config, ch_error *err)
{
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "features"))
        if (!cJSON_IsFalse(item) && add_feature(host, config, item, err) < 0)
            return ch_fail_within(err, "%s: the feature %s", config->path, item->string);
    return 0;
}

/* ---- Fetching and ordering ------------------------------------------------------------------- */

static int fetch(const ch_host *host, struct feature *feature, bool no_pull, ch_error *err)
{
    if (!ch_exists(feature->folder) && no_pull)
        return ch_fail(err, "it is not on this machine, and pulling is off; allow a pull");
    if (!ch_exists(feature->folder) &&
        source_fetch_artifact(host, feature->id, feature->folder, err) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (ch_read_below(feature->folder, METADATA, METADATA_LIMIT, &text, err) < 0)
        return -1;
    return (feature->metadata = config_parse(&text, err)) ? 0 : ch_fail_within(err, METADATA);
}

/* Local features must be approved with devcontainer.json, so a dependency cannot add one. */
static int add_dependencies(const ch_host *host, struct config *config,
                            const struct feature *feature, ch_error *err)
{
    JSON_EACH (item, cJSON_GetObjectItem(feature->metadata, "dependsOn")) {
        if (!item->string || find_feature(config->features, item->string))
            continue;
        if (*item->string == '.')
            return ch_fail(err, "it needs %s; add that to \"features\"", item->string);
        if (add_feature(host, config, item, err) < 0)
            return ch_fail_within(err, "it needs %s", item->string);
    }
    return 0;
}

static bool must_wait(const struct feature *feature, struct feature *waiting)
{
    CH_EACH_STRING (key, CH_LIST("dependsOn", "installsAfter"))
        JSON_EACH (item, cJSON_GetObjectItem(feature->metadata, key)) {
            const char *id = item->string ? item->string : cJSON_GetStringValue(item);
            const struct feature *other = id ? find_feature(waiting, id) : NULL;
            if (other && other != feature)
                return true;
        }
    return false;
}

/* Chooses the next feature to install: one that need not come after any in `waiting`. Those in
 * overrideFeatureInstallOrder are preferred. Returns NULL if there is a cycle. */
static struct feature *choose_next(const struct config *config, struct feature *waiting)
{
    JSON_EACH (item, cJSON_GetObjectItem(config->json, "overrideFeatureInstallOrder")) {
        struct feature *named =
            cJSON_IsString(item) ? find_feature(waiting, item->valuestring) : NULL;
        if (named && !must_wait(named, waiting))
            return named;
    }
    for (struct feature *feature = waiting; feature; feature = feature->next)
        if (!must_wait(feature, waiting))
            return feature;
    return NULL;
}

static int put_in_order(struct config *config, ch_error *err)
{
    for (struct feature **rest = &config->features; *rest; rest = &(*rest)->next) {
        struct feature *next = choose_next(config, *rest);
        if (!next)
            return ch_fail(err,
                           "%s cannot be installed, since some features depend on each other in a "
                           "cycle; remove one",
                           (*rest)->id);
        struct feature **link = rest;
        while (*link != next)
            link = &(*link)->next;
        *link = next->next;
        next->next = *rest;
        *rest = next;
    }
    return 0;
}

int features_fetch(const ch_host *host, struct config *config, bool no_pull, ch_error *err)
{
    for (struct feature *feature = config->features; feature; feature = feature->next)
        if ((!feature->metadata && fetch(host, feature, no_pull, err) < 0) ||
            add_dependencies(host, config, feature, err) < 0)
            return ch_fail_within(err, "the feature %s", feature->id);
    return put_in_order(config, err);
}

/* ---- Installing ------------------------------------------------------------------------------ */

/* Writes NAME='value'. As the specification says, the name is in upper case, "_" replaces each
 * character that is not a letter or digit, and one "_" replaces all leading digits and
 * underscores. */
static void add_option(ch_strbuf *script, const char *option, const char *value)
{
    size_t skipped = strspn(option, "0123456789_");
    ch_strbuf_puts(script, skipped || !*option ? "_" : "");
    for (const char *at = option + skipped; *at; at++)
        ch_strbuf_printf(script, "%c",
                         strchr(NAME_CHARACTERS, *at) ? toupper((unsigned char)*at) : '_');
    ch_strbuf_puts(script, "=");
    script_quote(script, value);
    ch_strbuf_puts(script, "\n");
}

/* Variables are expanded only in values from devcontainer.json, which the user approved. A
 * feature's own metadata must not be able to read the host's environment. */
static const char *option_text(const ch_host *host, const struct config *config, const cJSON *item,
                               bool from_file)
{
    return cJSON_IsString(item) && !from_file ? item->valuestring
                                              : variables_text(host, config, item);
}

static void write_options(const ch_host *host, const struct config *config,
                          const struct feature *feature, ch_strbuf *script)
{
    const char *user = json_string(config->json, "remoteUser");
    bool is_root = !user || ch_equal(user, "root");
    CH_AUTO char *home = is_root ? ch_copy("/root") : ch_format("/home/%s", user);
    add_option(script, "_REMOTE_USER", is_root ? "root" : user);
    add_option(script, "_REMOTE_USER_HOME", home);
    add_option(script, "_CONTAINER_USER", "root");
    add_option(script, "_CONTAINER_USER_HOME", "/root");
    JSON_EACH (option, cJSON_GetObjectItem(feature->metadata, "options")) {
        const char *value =
            option_text(host, config, cJSON_GetObjectItem(option, "default"), false);
        if (option->string && value)
            add_option(script, option->string, value);
    }
    const cJSON *chosen = cJSON_GetObjectItem(config->json, "features");
    bool from_file = cJSON_GetObjectItemCaseSensitive(chosen, feature->id) == feature->options;
    if (cJSON_IsString(feature->options))
        add_option(script, "version", option_text(host, config, feature->options, from_file));
    JSON_EACH (option, feature->options)
        if (option->string && option_text(host, config, option, from_file))
            add_option(script, option->string, option_text(host, config, option, from_file));
}

void features_describe(const ch_host *host, const struct config *config, ch_strbuf *inputs)
{
    for (const struct feature *feature = config->features; feature; feature = feature->next) {
        CH_AUTO char *metadata = cJSON_PrintUnformatted(feature->metadata);
        ch_strbuf_printf(inputs, "%s %s\n", feature->id, metadata);
        write_options(host, config, feature, inputs);
    }
}

/* A value may use the image's variables, as in "/opt/tool/bin:${PATH}", so "$" stays. */
static int add_environment(const struct feature *feature, ch_strvec *instructions, ch_error *err)
{
    JSON_EACH (item, cJSON_GetObjectItem(feature->metadata, "containerEnv")) {
        const char *name = item->string, *value = cJSON_GetStringValue(item);
        if (!name || !*name || name[strspn(name, NAME_CHARACTERS)] || !value ||
            strpbrk(value, "\r\n"))
            return ch_fail(err, "its containerEnv must have names made of letters, digits and '_', "
                                "and values that are strings of one line");
        ch_strbuf line = {0};
        ch_strbuf_printf(&line, "ENV %s=\"", name);
        for (const char *at = value; *at; at++)
            ch_strbuf_printf(&line, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
        ch_strbuf_puts(&line, "\"");
        ch_strvec_adopt(instructions, ch_strbuf_take(&line));
    }
    return 0;
}

static int write_files(const ch_host *host, const struct config *config,
                       const struct feature *feature, const char *folder, ch_error *err)
{
    if (ch_make_folders(folder, 0755, err) < 0 ||
        (feature->is_local ? context_write_kept(config, feature->folder, folder, err)
                           : context_copy(feature->folder, "", NULL, folder, err)) < 0)
        return -1;
    CH_AUTO_STRBUF ch_strbuf options = {0};
    write_options(host, config, feature, &options);
    return ch_write_below(folder, "options.env", options.data, options.length, 0644, false, err);
}

int features_write(const ch_host *host, const struct config *config, const char *context,
                   ch_strvec *instructions, ch_error *err)
{
    int number = 0;
    for (const struct feature *feature = config->features; feature; feature = feature->next) {
        CH_AUTO char *name = ch_format(BUILD_OWN_FOLDER "/feature-%d", ++number);
        CH_AUTO char *folder = ch_path_join(context, name);
        if (write_files(host, config, feature, folder, err) < 0 ||
            add_environment(feature, instructions, err) < 0)
            return ch_fail_within(err, "the feature %s", feature->id);
        ch_strvec_pushf(instructions, "COPY %s " IN_IMAGE "/%d", name, number);
        ch_strvec_pushf(instructions,
                        "RUN cd " IN_IMAGE "/%d && set -a && . ./options.env && set +a && "
                        "chmod +x install.sh && ./install.sh && cd / && rm -rf " IN_IMAGE,
                        number);
    }
    return 0;
}
