/* Git's configuration, read without running git. */
#ifndef CH_GIT_CONFIG_H
#define CH_GIT_CONFIG_H

#include "common/git/repository.h"
#include "util/strbuf.h"

enum {
    GIT_CONFIG_LIMIT = 4 << 20, /* bytes in one file */
    GIT_CONFIG_FILES = 100,     /* files in all, with those that are included */
};

typedef struct git_setting {
    char *key;    /* such as "remote.origin.url"; in lower case, except for the subsection */
    char *value;  /* "true" for a key with no value */
    char *origin; /* the file that holds it, or NULL */
    bool local;   /* from the repository's config, and so not trusted */
    bool dormant; /* from an include whose condition does not hold now */
} git_setting;

/* Settings in git's order, so that the last one wins. Start it as {0}. */
typedef struct git_config {
    git_setting *items;
    size_t count;
    ch_strvec files; /* every file that was looked for, as it was named; some may not exist */
} git_config;

#define GIT_AUTO_CONFIG CH_CLEANUP(git_config_free)

/* Reads the system's and the user's files, then the repository's unless that is NULL, each with
 * all that it includes. */
int git_config_load(git_config *config, const char *home, const git_repository *repository,
                    ch_error *err);
/* Reads one file of the user's, with all that it includes. */
int git_config_load_file(git_config *config, const char *home, const git_repository *repository,
                         const char *path, ch_error *err);
/* The value in force, or NULL. */
const char *git_config_get(const git_config *config, const char *key);
/* The same among the user's own settings, without the repository's. */
const char *git_config_get_trusted(const git_config *config, const char *key);
bool git_config_on(const git_config *config, const char *key);
/* The first URL of a remote after url.*.insteadOf, for the caller to free, or NULL. */
char *git_config_remote_url(const git_config *config, const char *remote);
void git_config_free(git_config *config);

/* Parses the text, without following includes. It stops if the handler fails. */
typedef int git_config_handler(void *data, const char *key, const char *value, ch_error *err);
int git_config_parse(const char *text, git_config_handler *handler, void *data, ch_error *err);
/* A handler that adds to the git_config in `data`. */
git_config_handler git_config_collect;
/* Appends a setting with its section's header. `key` is as in git_setting. */
void git_config_put(ch_strbuf *file, const char *key, const char *value);
/* The middle part of a key such as "url.MIDDLE.insteadof", for the caller to free, or NULL. */
char *git_config_subsection(const char *key, const char *section, const char *name);

#endif
