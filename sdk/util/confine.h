/* Least privilege for a helper program that reads what a sandbox sends. */
#ifndef CH_UTIL_CONFINE_H
#define CH_UTIL_CONFINE_H

#include "util/base.h"

typedef struct ch_confinement {
    const char *const *readable; /* files, and folders with all below; missing ones are skipped */
    const char *const *writable;
    bool network; /* may make IP sockets; Unix sockets are always allowed */
} ch_confinement;

/*
 * From now on the process cannot run a program, reach into another process, change mounts or
 * namespaces, or open other files than these; descriptors that it holds still work, and so does
 * looking at paths (stat, readlink, O_PATH). Its memory is closed to other processes of the user.
 * This takes seccomp and Landlock, and does without either where the kernel lacks it. Call it
 * before any thread starts.
 */
int ch_confine(const ch_confinement *allowed, ch_error *err);

#endif
