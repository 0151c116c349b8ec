/* What a sandbox can run: its architecture, C library and programs. */
#ifndef CH_COMMON_PLATFORM_H
#define CH_COMMON_PLATFORM_H

#include "util/strvec.h"

typedef enum platform_id {
    PLATFORM_AMD64_GLIBC,
    PLATFORM_AMD64_MUSL,
    PLATFORM_ARM64_GLIBC,
    PLATFORM_ARM64_MUSL,
    PLATFORM_COUNT, /* as a value: none of these */
} platform_id;

typedef struct platform_names {
    const char *name;
    const char *cpu; /* these two as npm spells them */
    const char *libc;
} platform_names;

extern const platform_names platforms[PLATFORM_COUNT];

/* Start it as {0}. */
typedef struct platform_facts {
    platform_id id;
    const char *name;    /* such as "amd64-glibc", also where `id` is none */
    ch_strvec found;     /* holds each program that was asked about and is on the PATH */
    ch_strvec fragments; /* the text of each JSON file in the folder that was asked about */
} platform_facts;

/* That of a sandbox with no image. */
platform_id platform_of_host(void);

/* Finds out about an image, or with NULL about the host. `folder` may be NULL, and is read only in
 * an image. The answer is kept by the image's ID, so that only its first run pays. */
int platform_probe(const ch_host *host, const ch_image *image, const char *const *programs,
                   const char *folder, platform_facts *facts, ch_error *err);
void platform_facts_free(platform_facts *facts);

#endif
