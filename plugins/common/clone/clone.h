/* Making a private clone. Until a sandbox has had it, any of git's commands is safe in it. */
#ifndef CH_CLONE_CLONE_H
#define CH_CLONE_CLONE_H

#include "common/clone/store.h"
#include "common/git/repository.h"

typedef struct clone_options {
    const char *const *hidden; /* the project's paths of which nothing may be copied */
    bool with_changes;         /* also copy the uncommitted work */
    bool no_files;             /* fill the index, and leave the work tree to the caller */
} clone_options;

/* The clone appears whole or not at all. It starts at the project's branch of that name, among the
 * project_refs(), or else at the commit that is checked out. Call exchange_prepare() next. */
int clone_make(const ch_host *host, const branch *item, const git_repository *project,
               const ch_strvec *refs, const clone_options *options, ch_error *err);

#endif
