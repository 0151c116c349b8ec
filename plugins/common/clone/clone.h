/* Making a private clone. Until a sandbox has had it, any of git's commands is safe in it. */
#ifndef CH_CLONE_CLONE_H
#define CH_CLONE_CLONE_H

#include "common/clone/store.h"
#include "common/git/repository.h"

/* The clone appears whole or not at all. It starts at the project's branch of that name, among the
 * project_refs(), or else at the commit that is checked out. */
int clone_make(const ch_host *host, const branch *item, const git_repository *project,
               const ch_strvec *refs, ch_error *err);

#endif
