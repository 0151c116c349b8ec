/* Makes a private clone of the project. Any git command is safe to run in it on the host until a
 * sandbox has used it. */
#ifndef CH_CLONE_CLONE_H
#define CH_CLONE_CLONE_H

#include "common/clone/store.h"
#include "common/git/repository.h"

typedef struct clone_options {
    const char *const *hidden; /* the project's paths of which nothing may be copied */
    bool with_changes;         /* also copy the uncommitted work */
    bool no_files;             /* fill the index, and leave the work tree to the caller */
} clone_options;

/* Makes the clone in a temporary folder and then renames it. It starts at the branch item->name if
 * `refs`, from project_refs(), has that, and otherwise at HEAD. Call exchange_prepare() next. */
int clone_make(const ch_host *host, const branch *item, const git_repository *project,
               const ch_strvec *refs, const clone_options *options, ch_error *err);

#endif
