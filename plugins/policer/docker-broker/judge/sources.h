/* Chooses the source path that the engine gets for a bind, so that the sandbox cannot redirect the
 * bind by swapping in a symlink after it was checked. */
#ifndef CH_BROKER_SOURCES_H
#define CH_BROKER_SOURCES_H

#include "util/strvec.h"
#include "view.h"

enum {
    HELD_LIMIT = 512,
    COPY_LIMIT = 8 << 20,     /* of one file */
    COPIES_LIMIT = 256 << 20, /* of all */
};

struct sources {
    const char *copies;    /* a folder that no sandbox sees */
    size_t copied;         /* bytes in `copies`, counted against COPIES_LIMIT */
    bool can_hold_folders; /* the engine can mount a descriptor of ours */
    int held[HELD_LIMIT];
    size_t held_count;
};

enum source_kind {
    SOURCE_FIXED, /* the mount's own source */
    SOURCE_HELD,  /* a folder that we hold open, as the device of a volume */
    SOURCE_COPY,  /* a copy of a file */
};

struct source {
    enum source_kind kind;
    char *path; /* the caller frees it */
    bool folder;
};

/* Finds a safe source for the piece. With `create`, it makes a missing folder if the sandbox could
 * have. A repeated call returns the same source. */
int sources_find(struct sources *sources, const struct view *view, const struct piece *piece,
                 bool create, struct source *source, ch_error *err);
void sources_close(struct sources *sources);

#endif
