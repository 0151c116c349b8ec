/* The settings files of every layer, each read once. */
#ifndef CH_CORE_SOURCES_H
#define CH_CORE_SOURCES_H

#include "loader/tables.h"

struct source {
    ch_source public; /* `text` is NULL if the file is absent or cannot be read */
    const struct declared_file *file;
    const char *digest;  /* of the bytes as they are saved */
    const char *problem; /* why it cannot be read or parsed */
    bool crlf;           /* the file has CRLF line ends, which saving keeps */
    bool approved;       /* what it grants may be used */
};

/* Lowest layer first. The project's are here even when absent, as their absence can matter. */
extern struct list sources;

void sources_load(void);
/* Fails on the first file that is broken. */
int sources_check(ch_error *err);

/* Where the global or local copy of a file is, or would be. */
struct source *sources_locate(const struct declared_file *file, ch_layer layer);
int sources_read(struct source *source, ch_error *err);
/* Stores the text, or removes the file if it is NULL, and takes that as the source's content. */
int sources_write(struct source *source, const char *text, ch_error *err);

static inline bool source_is_from_project(const struct source *source)
{
    return source->public.layer == CH_LAYER_PARENT || source->public.layer == CH_LAYER_LOCAL;
}

#endif
