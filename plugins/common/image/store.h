/*
 * The image store: OCI images, each unpacked once, for runtimes that have no engine behind them.
 * An image comes from a local engine that has it, or else from a registry or archive by skopeo.
 */
#ifndef CH_COMMON_IMAGE_STORE_H
#define CH_COMMON_IMAGE_STORE_H

#include "util/strvec.h"

/* Start it as {0}. While it is open, nothing removes the image. */
typedef struct stored_image {
    const char *id;     /* 64 hexadecimal digits */
    const char *folder; /* see layout.h */
    /* The image's files, which all belong to the user. Never give write access to this folder.
     * Its symlinks are hostile: follow none on the host, such as to make a mount point. */
    const char *root;
    /* The image's ENV, as NAME=VALUE. It may hold LD_PRELOAD: give it to no program of the host. */
    ch_strvec environment;
    int lock;
} stored_image;

#define AUTO_STORED_IMAGE CH_CLEANUP(image_store_close)

/* Opens an image, after copying it from an engine or archive if that is due. It never pulls. */
int image_store_open(const ch_host *host, const char *reference, stored_image *image,
                     ch_error *err);
void image_store_close(stored_image *image);

/* For the ch_runtime_ops inspect_image, pull_image and prune_images. Leave build_image out: the
 * host then has an engine build, and the store copies the result. */
int image_store_inspect(const ch_host *host, const char *reference, ch_image_facts *facts,
                        ch_error *err);
int image_store_pull(const ch_host *host, const char *reference, ch_error *err);
void image_store_prune(const ch_host *host, const char *repository, const char *keep,
                       uint32_t days);

/* Adds the references that the store has. */
void image_store_list(const ch_host *host, ch_strvec *references);
/* Forgets a reference. Its files go when no other reference and no run uses them. */
int image_store_remove(const ch_host *host, const char *reference, ch_error *err);

#endif
