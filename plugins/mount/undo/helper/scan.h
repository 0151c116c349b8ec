/* Describes folders as they are now, and stores the content that the store does not have yet. */
#ifndef UNDO_SCAN_H
#define UNDO_SCAN_H

#include "mount/undo/helper/scope.h"

typedef struct scan_request {
    const scope *scope;
    /* An earlier scan whose content is in the store. It must be freed after the result, which may
     * share its nodes. A file whose size, inode and times are unchanged since then is not read
     * again. */
    const manifest *earlier;
    /* The most disk space that new content may take. `budget_advice` completes the error message
     * "it needs X, and only Y ...". */
    uint64_t budget;
    const char *budget_advice;
    /* True for the scan before a run. That scan fails if the project exceeds the budget, and skips
     * a folder of git's loose objects if the folder's own times are unchanged. Any other scan
     * leaves out the files that exceed the budget, so that a run cannot prevent its undo by writing
     * a lot. */
    bool before_run;
} scan_request;

/* The scan may widen modes, so the caller must call access_restore_modes() afterwards. */
int scan(const scan_request *request, manifest *result, ch_error *err);

#endif
