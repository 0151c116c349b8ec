/*
 * Takes changes that a sandbox made to a copy of a repository's config back to the real one. Only
 * keys and values that can run nothing and redirect nothing come back: see the table in
 * take_back.c.
 */
#ifndef CH_GIT_TAKE_BACK_H
#define CH_GIT_TAKE_BACK_H

#include "common/git/config.h"

/* Whether the value may come back, or with NULL whether the key may be removed. `real` is the
 * repository's config on the host. */
bool git_may_take_back(const git_config *real, const char *key, const char *value);

typedef struct git_take_back_job {
    const char *before;     /* the config's text as the sandbox got it */
    const char *after;      /* what the sandbox made of that */
    const char *common_dir; /* holds the real config */
    const char *scratch;    /* a private folder on the host */
    ch_strvec refused;      /* result: the command for each change that did not come back */
    char *written;          /* result: the real config's new text, or NULL if it was not changed */
} git_take_back_job;

#define GIT_AUTO_TAKE_BACK CH_CLEANUP(git_take_back_free)

/* Applies the allowed changes. A key that the host has changed meanwhile keeps the host's value. */
int git_take_back(git_take_back_job *job, ch_error *err);
void git_take_back_free(git_take_back_job *job);
/* Shows the user such commands, if there are any, to be run in that folder. */
void git_report_refused(const ch_host *host, const char *folder, const ch_strvec *refused);
/* Applies every change to `text`, which is a newer version of `before`. This is for the sandbox's
 * copy: it runs no program, and drops the comments. */
int git_apply_changes(const char *before, const char *after, ch_strbuf *text, ch_error *err);

/* Replaces a file's text and keeps its inode, so that a mount on it or of it stays. Sets errno
 * only.
 */
int git_rewrite_in_place(int fd, const ch_strbuf *text);

#endif
