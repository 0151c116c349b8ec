/* The image store's record of which reference stands for which image. See layout.h. */
#ifndef CH_COMMON_IMAGE_NAMES_H
#define CH_COMMON_IMAGE_NAMES_H

#include "util/base.h"

#define SOURCE_ENGINE "engine"
#define SOURCE_REGISTRY "registry"
#define SOURCE_ARCHIVE "archive"

/* The strings last until the program ends. */
typedef struct image_name {
    const char *reference;
    const char *id;
    const char *source;
    const char *version; /* changes when the source's image does */
} image_name;

/* A path in the store: PART, or PART/NAME unless `name` is NULL. */
const char *image_store_path(const ch_host *host, const char *part, const char *name);
/* The path in PART that belongs to a reference. */
const char *image_store_path_for(const ch_host *host, const char *part, const char *reference);
/* Gives the descriptor that holds the lock on changes to unpacked/ and names/, or -1. */
int image_store_lock(const ch_host *host, int operation, ch_error *err);

/* False if there is no such record, or if its image is gone. */
bool image_name_read(const ch_host *host, const char *path, image_name *name);
int image_name_write(const ch_host *host, const image_name *name, ch_error *err);
/* Removes the images that have no reference and no run, and what killed fetches left. */
void image_store_sweep(const ch_host *host);

#endif
