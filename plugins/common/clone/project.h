/* Reads and updates the user's own repository, using only git commands that run no hooks, filters
 * or other programs from it. */
#ifndef CH_CLONE_PROJECT_H
#define CH_CLONE_PROJECT_H

#include "common/clone/store.h"
#include "util/strbuf.h"

/* Gives git's exit code, or -1. `input` is a descriptor or -1, and `output` may be NULL. */
int project_git(const branch *item, const char *const *arguments, int input, ch_strbuf *output,
                ch_error *err);
/* An unnamed file that holds the text, read from its start. Gives the descriptor or -1. */
int scratch_file(const branch *item, const char *text, ch_error *err);

/* Copies the rest of one file to another. If `digest` is not NULL, it gets the content's SHA-256,
 * for the caller to free. Sets errno only. */
int copy_content(int in, int out, char **digest);

/* Fails if git would read or write outside the repository, because of a symlink among its objects,
 * refs and logs, or an alternates file. An earlier sandbox could have made either. */
int project_check(const branch *item, ch_error *err);

/* Adds a line "ID REF" for each branch, tag and remote branch. */
int project_refs(const branch *item, ch_strvec *refs, ch_error *err);
/* These search the lines from project_refs(). The first returns a branch's commit, for the caller
 * to free. The second returns a branch that prevents creating `name`, as "a" prevents "a/b". Both
 * return NULL if there is none. */
char *commit_of_branch(const ch_strvec *refs, const char *name);
const char *clashing_branch(const ch_strvec *refs, const char *name);

/* Adds the commits in RECORD_KNOWN that the project still has, one on each line. */
int project_shared_commits(const ch_host *host, const branch *item, ch_strbuf *commits,
                           ch_error *err);
/* Whether the project is still the repository that the clone was made from. Returns 1 if it has any
 * of those commits, 0 if it has none, or -1. */
int project_is_original(const ch_host *host, const branch *item, ch_error *err);
bool project_is_ancestor(const branch *item, const char *older, const char *newer);
/* Whether any of the project's refs leads to the commit. */
bool project_reaches(const branch *item, const char *commit);
/* Imports the pack that `pack` reads, points a branch at the commit, and tells the user its
 * name. */
int project_receive(const ch_host *host, const branch *item, int pack, const char *commit,
                    ch_error *err);

#endif
