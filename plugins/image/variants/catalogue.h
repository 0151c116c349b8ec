/* The variants that INI files describe, and the image that a name stands for. */
#ifndef VARIANTS_CATALOGUE_H
#define VARIANTS_CATALOGUE_H

#include "util/strvec.h"

typedef struct variant {
    struct variant *next;
    const char *name;
    const char *flag;  /* NULL if it has none */
    const char *image; /* NULL if the image is the variant's tag in image.repository */
    const char *help;
    const char *folder; /* holds the file that describes it */
    ch_strvec aliases;
    ch_strvec recipes;
    ch_strvec build_arguments;
    ch_layer layer; /* CH_LAYER_DEFAULT for a built-in one */
} variant;

/* The plugin's state. */
typedef struct catalogue {
    variant *first;
} catalogue;

/* Reads the installed, system and global variants, and declares their flags. */
int catalogue_load(const ch_host *host, ch_error *err);
void catalogue_free(const ch_host *host);
const variant *catalogue_first(const ch_host *host);
/* In any letter case. NULL if there is none. */
const variant *catalogue_find(const ch_host *host, const char *name);
/* Like catalogue_find(), with an error that lists the variants. */
const variant *catalogue_need(const ch_host *host, const char *name, ch_error *err);

/* Whether the name is a whole reference, and not a variant or tag. */
bool is_reference(const char *name);
int check_image_name(const ch_host *host, const char *name, ch_error *err);
/* The published image that a variant, tag or reference names, and its short tag. */
const char *reference_of(const ch_host *host, const char *name);
const char *tag_of(const ch_host *host, const char *name);

#endif
