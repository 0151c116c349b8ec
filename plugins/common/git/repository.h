/* Finds a repository's work tree and git dir without running git. A sandbox can write any file of a
 * project, including a ".git" file. So if that names a git dir outside the work tree, it is
 * accepted only if the git dir names this work tree in turn. */
#ifndef CH_GIT_REPOSITORY_H
#define CH_GIT_REPOSITORY_H

#include "util/strvec.h"

/* All paths are absolute and resolved. Start it as {0}. */
typedef struct git_repository {
    char *work_tree;  /* the folder that holds ".git" */
    char *git_dir;    /* HEAD and the index */
    char *common_dir; /* objects, refs, config and hooks; not git_dir in a linked worktree */
} git_repository;

#define GIT_AUTO_REPOSITORY CH_CLEANUP(git_repository_free)

/* These return 1, or 0 if there is no repository, or -1 if ".git" is broken or fails that check.
 * The first looks only in the given resolved folder, and the second in its ancestors too. */
int git_repository_open(const char *work_tree, git_repository *repository, ch_error *err);
int git_repository_find(const char *folder, git_repository *repository, ch_error *err);
void git_repository_free(git_repository *repository);

/* Whether the folder has HEAD, objects and refs. */
bool git_is_common_dir(const char *folder);
/* Whether git might accept the file as a repository's HEAD. True if it cannot be read. */
bool git_could_be_head(const char *path);
/* The first line of a small file such as HEAD, or NULL. A symlink is not followed. */
char *git_read_line(const char *folder, const char *name);
/* Where a ".git" file leads, resolved but not checked, or NULL. */
char *git_pointer_target(const char *work_tree);
/* The branch that is checked out in a git dir, without "refs/heads/", or NULL. */
char *git_current_branch(const char *git_dir);
/* Git's rules for the name of a branch. */
bool git_is_branch_name(const char *name);
/* Adds the git dir of each linked worktree. */
void git_list_worktrees(const char *common_dir, ch_strvec *git_dirs);
/* Adds the git dir of each submodule that is kept directly in this git dir. */
void git_list_modules(const char *git_dir, ch_strvec *git_dirs);
/* The work tree that a linked worktree's or a submodule's git dir claims, resolved, or NULL. */
char *git_claimed_work_tree(const char *git_dir);

#endif
