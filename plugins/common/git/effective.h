/*
 * The settings that the host's git would use. Only git knows all of its sources: its own system
 * file, GIT_CONFIG_COUNT and the like, and which conditional includes apply.
 */
#ifndef CH_GIT_EFFECTIVE_H
#define CH_GIT_EFFECTIVE_H

#include "common/git/config.h"
#include "util/spawn.h"

/* Starts `git config --list`, which runs no other program. `repository` may be NULL, and so may its
 * work tree. If the host has no git, the job stays empty. */
void git_effective_start(ch_job *job, const git_repository *repository);
/* Replaces `config`, which holds what git_config_load() read, with git's answer if there is one. */
void git_effective_finish(ch_job *job, const git_repository *repository, git_config *config);
/* git_config_load(), and then both of the above. */
int git_effective_load(git_config *config, const char *home, const git_repository *repository,
                       ch_error *err);

#endif
