/* The objects in a store: each distinct file content or symlink target is kept once, in a file
 * named by its SHA-256. Apart from objects_open(), these functions may be called from several
 * threads, and report errors only through errno. */
#ifndef UNDO_OBJECTS_H
#define UNDO_OBJECTS_H

#include "mount/undo/helper/manifest.h"

int objects_open(const char *store, ch_error *err);

/* These add the content to the store, and set the node's hash and size. */
int objects_add_bytes(const void *bytes, size_t length, node *item);
int objects_add_file(int fd, node *item);
/* The disk space that this process has added. */
uint64_t objects_added(void);
/* The disk space that content of this size takes. */
uint64_t objects_space(uint64_t size);

/* These fail with EBADMSG if the stored content is damaged. */
int objects_copy_to(const node *item, int fd);
int objects_read(const node *item, ch_strbuf *content);

/* Removes each object for which `is_needed` returns false, and any temporary file that a killed
 * process left. */
void objects_keep_only(bool (*is_needed)(const uint8_t *hash, void *data), void *data);

#endif
