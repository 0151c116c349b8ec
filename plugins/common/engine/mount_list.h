/*
 * A file that lists bind mounts for a helper program to make, and the system calls that make them.
 * Each mount is MOUNT_FIELDS strings that end in NUL. This needs Linux 5.12, and only the C
 * library.
 */
#ifndef CH_ENGINE_MOUNT_LIST_H
#define CH_ENGINE_MOUNT_LIST_H

#include <copilot_here/plugin.h>

enum mount_field {
    MOUNT_ACCESS,    /* "rw", "ro" or "device" */
    MOUNT_SOURCE,    /* no symlink in it is followed */
    MOUNT_SOURCE_ID, /* the DEVICE:INODE that the source must have, or empty for any */
    MOUNT_BASE,      /* the start of the target, which no sandbox can have changed */
    MOUNT_REST,      /* the rest of it, perhaps empty; no symlink in it is followed */
    MOUNT_TARGET_ID, /* the DEVICE:INODE that the target must have, or empty for any */
    MOUNT_FIELDS,
};

struct mount_list {
    const char *next, *end;
};

/* Maps the file into memory for as long as the process lives. */
int mount_list_open(const char *path, struct mount_list *list, ch_error *err);
/* Gives false at the end of the list. */
bool mount_list_next(struct mount_list *list, const char *fields[MOUNT_FIELDS]);

/* Gives a descriptor for a detached copy of the source, with all the mounts below it, or -1. */
int mount_copy_source(const char *const fields[MOUNT_FIELDS], ch_error *err);
/* Opens a path with O_PATH, as if the folder `root` were "/". Sets errno only. */
int mount_open_in_root(int root, const char *path);
/* Attaches that copy at the target below the folder `root`, and closes it. */
int mount_attach(int copy, int root, const char *const fields[MOUNT_FIELDS], ch_error *err);

#endif
