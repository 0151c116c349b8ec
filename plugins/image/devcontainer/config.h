/* A project's devcontainer.json, with the other files that the user approves along with it. Each is
 * read once and kept in memory, so a build uses exactly the bytes that were approved. */
#ifndef CH_DEVCONTAINER_CONFIG_H
#define CH_DEVCONTAINER_CONFIG_H

#include "common/json/json.h"
#include "util/strbuf.h"

/* One file of the project, as it was when it was read. */
struct project_file {
    struct project_file *next;
    char *path; /* absolute */
    ch_strbuf content;
    mode_t mode;
};

struct feature {
    struct feature *next;
    const char *id;
    const char *folder; /* in the project if it is local, and else in the cache */
    bool is_local;
    const cJSON *options; /* as the user chose them */
    cJSON *metadata;      /* its devcontainer-feature.json; NULL until it is fetched */
};

/* The plugin's state. */
struct config {
    const char *path, *folder; /* of the file; NULL if no dev container is in use */
    const char *project; /* the repository, or the current folder if that holds the whole home */
    cJSON *json;
    struct project_file *files;
    size_t file_count, file_bytes;
    const char *dockerfile, *context; /* NULL without a build */
    ch_strvec instructions;
    struct feature *features;
    cJSON *image_environment; /* by name, once it has been read */
};

/* Adds the paths of the configurations in the current folder, the default one first. */
void config_list(const ch_host *host, ch_strvec *paths);
/* `choice` is a file, a folder, the name of a configuration, or NULL for the default one. */
int config_load(const ch_host *host, const char *choice, struct config *config, ch_error *err);
void config_free(struct config *config);

/* Resolves a path that is written in devcontainer.json. Fails if it is outside the project. */
const char *config_path(const ch_host *host, const struct config *config, const char *path,
                        ch_error *err);
/* Reads a file of the project, following no symlink, and keeps it in config->files. Returns NULL on
 * failure. */
const struct project_file *config_keep_file(struct config *config, const char *path, ch_error *err);
/* A digest of all the kept files, and of where each is in the project. */
char *config_digest(const struct config *config);
/* Parses an object in JSON that may have comments and trailing commas. */
cJSON *config_parse(const ch_strbuf *text, ch_error *err);
/* A member of the object "build", or NULL. */
const cJSON *config_build_member(const struct config *config, const char *key);

#endif
