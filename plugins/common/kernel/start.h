/* What the start programs share: the namespaces and the trees of files. See layout.h. */
#ifndef CH_KERNEL_START_H
#define CH_KERNEL_START_H

#include "common/sandbox/supervisor.h"
#include "util/base.h"

enum {
    START_FAILED = 125,
    /* Descriptors from the supervisor. Standard input and output are the sandbox's, and standard
     * error is the log. */
    START_SANDBOX_ERRORS = FD_ASIDE,
};

/*
 * Forks, and returns only in the child. That is the first process of new namespaces, in which the
 * user has these IDs and every capability, the sandbox's tree is mounted and the network is ready.
 * Every process that it starts ends when it does. `folder` is the place's folder. Returns the
 * descriptor of the link's stream, or -1.
 */
int start_namespaces(const char *folder, uid_t uid, gid_t gid, ch_error *err);
/* Mounts the tree of that name, read-only but for its writable mounts. Gives its root, or NULL. */
char *start_mount_tree(const char *folder, const char *name, ch_error *err);
/* Writes the error to the log, and gives START_FAILED. */
int start_failed(const ch_error *err);

#endif
