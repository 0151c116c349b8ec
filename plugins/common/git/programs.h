/* The files from which the host's git could run a program: hooks, scripts and included configs. */
#ifndef CH_GIT_PROGRAMS_H
#define CH_GIT_PROGRAMS_H

#include "common/git/config.h"

/* Absolute paths, with their symlinks not resolved. Start it as {0}. */
typedef struct git_programs {
    ch_strvec named;   /* git would use these, whether or not they exist yet */
    ch_strvec guessed; /* arguments that look like scripts; they count only if they exist */
} git_programs;

#define GIT_AUTO_PROGRAMS CH_CLEANUP(git_programs_free)

/* Adds the config's own files, and the hooks and scripts that it names. `base` is the folder in
 * which git runs them. */
int git_list_programs(const git_config *config, const char *home, const char *base,
                      git_programs *programs, ch_error *err);
void git_programs_free(git_programs *programs);
/* Adds the path of each hook in a folder of hooks. */
void git_list_hooks(const char *folder, ch_strvec *paths);
/* Resolves a path as far as it can be searched, and adds to `symlinks` two strings for each symlink
 * on the way: its path and its target. */
char *git_follow_path(const char *path, ch_strvec *symlinks);
/* Adds the resolved path, and each symlink on the way to it. */
void git_add_resolved(const char *path, ch_strvec *paths);
/* Calls git_add_resolved() for each of a repository's programs, or for those of the user's own
 * config if `repository` is NULL. */
int git_list_protected(const char *home, const git_repository *repository, const char *base,
                       ch_strvec *paths, ch_error *err);

/* Returns the text of the placeholder that a run puts in a git dir when the file `name` is missing,
 * so that it can be mounted read-only. Returns NULL if that name gets no placeholder. */
const char *git_placeholder_text(const char *name);
bool git_is_placeholder(const char *name, const char *text);

#endif
