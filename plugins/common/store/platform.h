/* What a sandbox can run: its architecture, C library and programs. */
#ifndef CH_COMMON_PLATFORM_H
#define CH_COMMON_PLATFORM_H

#include "util/strvec.h"

typedef enum platform_id {
    PLATFORM_AMD64_GLIBC,
    PLATFORM_AMD64_MUSL,
    PLATFORM_ARM64_GLIBC,
    PLATFORM_ARM64_MUSL,
    PLATFORM_COUNT, /* also stands for a platform that is not supported */
} platform_id;

typedef struct platform_names {
    const char *name;
    const char *cpu;  /* the value of npm's --cpu */
    const char *libc; /* the value of npm's --libc */
} platform_names;

extern const platform_names platforms[PLATFORM_COUNT];

/* Start it as {0}. */
typedef struct platform_facts {
    platform_id id;
    const char *name;    /* such as "amd64-glibc"; set for an unsupported platform too */
    ch_strvec found;     /* holds each program that was asked about and is on the PATH */
    ch_strvec fragments; /* the text of each JSON file in the folder that was asked about */
} platform_facts;

/* The host's platform, which a sandbox with no image has too. */
platform_id platform_of_host(void);

/* Fills `facts` for the image, or for the host if `image` is NULL. It looks for `programs`, and in
 * an image it reads the JSON files in `folder`, which may be NULL. The result is cached by the
 * image's ID, so only the first run of an image starts a sandbox for this. */
int platform_probe(const ch_host *host, const ch_image *image, const char *const *programs,
                   const char *folder, platform_facts *facts, ch_error *err);
void platform_facts_free(platform_facts *facts);

#endif
