/* Decides whether bytes from a sandbox are something that the user's key may sign. */
#ifndef CH_GIT_SIGNABLE_H
#define CH_GIT_SIGNABLE_H

#include <stddef.h>

enum {
    SIGNABLE_LIMIT = 1 << 20
};

/* NULL for a commit whose committer, or a tag whose tagger, has this address. Otherwise the reason.
 * `text` has a NUL after its `length` bytes. */
const char *signable_fault(const char *text, size_t length, const char *address);

#endif
