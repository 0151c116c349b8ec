/* A draft is a clone that is still being made. No sandbox has used it, so the host's git may run in
 * it. */
#ifndef CH_CLONE_DRAFT_H
#define CH_CLONE_DRAFT_H

#include "common/clone/clone.h"
#include "common/git/command.h"
#include "common/git/config.h"

typedef struct draft {
    const ch_host *host;
    const branch *item;
    const git_repository *project;
    const git_config *config; /* the project's, as the host's git lists it */
    const clone_options *options;
    const char *tree;
    const char *git_dir;
    const char *start; /* the first commit to check out */
    const char *const *env;
} draft;

git_command draft_command(const draft *clone, const char *const *arguments);
/* Fails unless git exits with 0. `input` and `output` may be NULL. */
int draft_run(const draft *clone, const char *const *arguments, const ch_strbuf *input,
              ch_strbuf *output, ch_error *err);

/* copy.c: copies a file, a symlink or a folder from the project into the clone, following no
 * symlink on either side. What is missing or hidden is left out. */
int draft_copy(const draft *clone, const char *from, const char *to, const char *relative,
               ch_error *err);
/* Whether `folder`/`relative` is one of the hidden paths, or lies in one. */
bool draft_hides(const draft *clone, const char *folder, const char *relative);

/* settings.c: the first copies the settings that the checkout needs. The second copies remotes,
 * hooks and keys, after which the host's git must not run in the clone. */
int settings_for_checkout(const draft *clone, ch_error *err);
int settings_for_sandbox(const draft *clone, ch_error *err);

/* changes.c: the project's uncommitted work. Start it as {0}. */
typedef struct changes {
    ch_strvec paths;   /* sorted; each is to be as it is in the project's work tree */
    ch_strbuf entries; /* for `git update-index --index-info` */
    ch_strbuf objects; /* the staged files' IDs, one a line */
} changes;

int changes_find(const draft *clone, changes *found, ch_error *err);
bool changes_include(const changes *found, const char *path);
int changes_copy_files(const draft *clone, const changes *found, ch_error *err);
void changes_free(changes *found);

#endif
