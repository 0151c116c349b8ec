/* What the files of a git dir mean, read from the store without running git. */
#ifndef UNDO_GIT_FILES_H
#define UNDO_GIT_FILES_H

#include "mount/undo/helper/manifest.h"

/* Whether the folder is a git dir, going by its name and those of its children. */
bool git_dir_is(const node *folder);

/* Adds what an index stages, without the file times that `git status` refreshes and the
 * skip-worktree marks. False if it is no index with object IDs of that many bytes. */
bool git_index_entries(const ch_strbuf *index, size_t id_size, ch_strbuf *entries);
/* Whether two files are both an index, and stage the same. */
bool git_index_same(const node *left, const node *right);

/* A ref that differs is three strings in a row. A value is "" where the ref does not exist. */
enum {
    REF_NAME,
    REF_OLD,
    REF_NEW,
    REF_FIELDS,
};

/* Compares HEAD and the refs, loose or packed, of two git dirs. Either may be NULL. */
void git_compare_refs(const node *old_dir, const node *new_dir, ch_strvec *refs);

#endif
