/* Decides whether bytes from a sandbox are something that the user's key may sign. */
#ifndef CH_GIT_SIGNABLE_H
#define CH_GIT_SIGNABLE_H

#include <stddef.h>

enum {
    SIGNABLE_LIMIT = 1 << 20
};

/* Returns NULL if the text is a commit whose committer, or a tag whose tagger, has this e-mail
 * address. Otherwise returns the reason for refusing it. `text[length]` must be NUL. */
const char *signable_fault(const char *text, size_t length, const char *address);

#endif
