/* The user's repository, reached only through plumbing that runs none of its programs. */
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

/* Fails if git would read or write outside the repository, as any earlier sandbox may have
 * arranged: by a link among its objects, refs and logs, or by borrowing objects. */
int project_check(const branch *item, ch_error *err);

/* Adds a line "ID REF" for each branch, tag and remote branch. */
int project_refs(const branch *item, ch_strvec *refs, ch_error *err);
/* Among such lines: a branch's commit for the caller to free, or NULL; and the name of a branch
 * that keeps it from existing, as "a" does "a/b", or NULL. */
char *commit_of_branch(const ch_strvec *refs, const char *name);
const char *clashing_branch(const ch_strvec *refs, const char *name);

/* Adds those of the known commits that the project still has, one a line. */
int project_shared_commits(const ch_host *host, const branch *item, ch_strbuf *commits,
                           ch_error *err);
/* Gives 1 if the project has any of those commits, 0 if it has none and so is another repository
 * than the one that the clone was made from, or -1. */
int project_is_original(const ch_host *host, const branch *item, ch_error *err);
bool project_is_ancestor(const branch *item, const char *older, const char *newer);
/* Whether any of the project's refs leads to the commit. */
bool project_reaches(const branch *item, const char *commit);
/* Takes in the pack at the descriptor, and gives the commit a branch, whose name it tells. */
int project_receive(const ch_host *host, const branch *item, int pack, const char *commit,
                    ch_error *err);

#endif
