/* Describes folders as they are now, and stores the content that the store does not have yet. */
#ifndef UNDO_SCAN_H
#define UNDO_SCAN_H

#include "mount/undo/helper/scope.h"

typedef struct scan_request {
    const scope *scope;
    /* An earlier scan, whose content is stored. It must outlast the result. A file whose size,
     * inode and times are the same as there is not read again. */
    const manifest *earlier;
    /* The most that new content may take, and the name of that limit for the user. */
    uint64_t budget;
    const char *budget_name;
    /* The scan comes before a run. It fails if the project does not fit, and takes git's loose
     * objects for unchanged if their folder is. Any other scan leaves out what does not fit, so
     * that no amount of new files keeps a run from being undone. */
    bool before_run;
} scan_request;

/* The caller ends with access_finish(). */
int scan(const scan_request *request, manifest *result, ch_error *err);

#endif
