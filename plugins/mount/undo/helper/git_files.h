/* Reads git's index and refs from the copies in the store, without running git. */
#ifndef UNDO_GIT_FILES_H
#define UNDO_GIT_FILES_H

#include "mount/undo/helper/manifest.h"

/* Whether the folder is a git dir, going by its name and those of its children. */
bool looks_like_git_dir(const node *folder);

/* Appends the index's entries in a form that can be compared. It leaves out the file times, which
 * `git status` refreshes, and the skip-worktree bits. Returns false if the bytes are not an index
 * whose object IDs have `id_size` bytes. */
bool git_index_entries(const ch_strbuf *index, size_t id_size, ch_strbuf *entries);
/* Whether both files are git indexes with the same staged content. */
bool git_index_same(const node *left, const node *right);

/* git_compare_refs() adds three strings for each ref that differs, in this order. The old or new
 * value is "" if the ref does not exist on that side. */
enum {
    REF_NAME,
    REF_OLD,
    REF_NEW,
    REF_FIELDS,
};

/* Compares HEAD and the refs, loose or packed, of two git dirs. Either may be NULL. */
void git_compare_refs(const node *old_dir, const node *new_dir, ch_strvec *refs);

#endif
