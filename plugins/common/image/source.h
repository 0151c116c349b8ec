/* Where the image store gets an image: an engine, an archive or a registry. */
#ifndef CH_COMMON_IMAGE_SOURCE_H
#define CH_COMMON_IMAGE_SOURCE_H

#include "names.h"

typedef struct image_source {
    image_name name;         /* without its ID, which is known only after unpacking */
    const ch_engine *engine; /* for SOURCE_ENGINE */
    const char *location;    /* otherwise: as skopeo names it */
} image_source;

/* Whether the reference names a file or folder, such as oci-archive:image.tar. */
bool source_is_archive(const char *reference);

/* These two give false if the image is not there. */
bool source_find_archive(const ch_host *host, const char *reference, image_source *source);
bool source_find_engine(const ch_host *host, const char *reference, image_source *source);
/* Asks the registry for the manifest. */
int source_find_registry(const ch_host *host, const char *reference, image_source *source,
                         ch_error *err);

/* Brings the image into the store and records its name, unless that version is there. */
int source_fetch(const ch_host *host, const image_source *source, ch_error *err);
/* Unpacks an artifact of one layer, such as a dev container's feature, as a new folder. */
int source_fetch_artifact(const ch_host *host, const char *reference, const char *folder,
                          ch_error *err);

#endif
