/* A sandbox edits a copy of a repository's config. This applies ("takes back") those edits to the
 * real config, but only the keys and values that cannot run a program or send git to another server
 * or folder: see the table in take_back.c. */
#ifndef CH_GIT_TAKE_BACK_H
#define CH_GIT_TAKE_BACK_H

#include "common/git/config.h"

/* Whether the value may come back, or with NULL whether the key may be removed. `real` is the
 * repository's config on the host. */
bool git_may_take_back(const git_config *real, const char *key, const char *value);

typedef struct git_take_back_job {
    const char *before;     /* the config's text as the sandbox got it */
    const char *after;      /* the text after the sandbox's edits */
    const char *common_dir; /* holds the real config */
    const char *scratch;    /* a private folder on the host */
    /* result: a `git config` command for each change that was not applied */
    ch_strvec refused;
    char *written; /* result: the real config's new text, or NULL if it was not changed */
} git_take_back_job;

#define GIT_AUTO_TAKE_BACK CH_CLEANUP(git_take_back_free)

/* Applies the allowed changes. A key that the host has changed meanwhile keeps the host's value. */
int git_take_back(git_take_back_job *job, ch_error *err);
void git_take_back_free(git_take_back_job *job);
/* Shows the user the commands in `refused`, if there are any, to be run in `folder`. */
void git_report_refused(const ch_host *host, const char *folder, const ch_strvec *refused);
/* Applies the changes between `before` and `after` to `text`, which is a newer version of `before`.
 * A key that `text` has changed too keeps its value. Nothing is filtered, so use this only for the
 * sandbox's copy. It does not run git, and it drops comments. */
int git_apply_changes(const char *before, const char *after, ch_strbuf *text, ch_error *err);

/* Replaces a file's text but keeps its inode, so that bind mounts on it or of it stay valid. On
 * failure it returns -1 and sets errno. */
int git_rewrite_in_place(int fd, const ch_strbuf *text);

#endif
