/*
 * Follows the escape sequences in a terminal's output. That tells which modes a program has
 * switched on, so that they can be switched off when the user leaves and on again at the return.
 */
#ifndef CH_CORE_ESCAPES_H
#define CH_CORE_ESCAPES_H

#include "util/strbuf.h"

/* How a terminal differs from its usual state. All zeros is that state. */
struct terminal_modes {
    uint32_t switches;      /* a bit for each private mode in the table of escapes.c */
    uint16_t keyboard;      /* the flags of kitty's keyboard protocol */
    uint16_t modified_keys; /* the level of xterm's modifyOtherKeys */
};

/* Start it as {0}. */
struct escapes {
    struct terminal_modes modes;
    int state;
    size_t length;
    char sequence[96];
};

enum escapes_filter {
    /* Text and drawing, but nothing that makes a terminal answer, ring or set its clipboard. */
    ESCAPES_KEEP_DRAWING,
    ESCAPES_KEEP_TEXT,
};

/* Notes the modes that these bytes set. */
void escapes_follow(struct escapes *escapes, const char *bytes, size_t length);
/* The same, and adds to `kept` what passes the filter. */
void escapes_filter(struct escapes *escapes, const char *bytes, size_t length,
                    enum escapes_filter filter, ch_strbuf *kept);
/* Adds the sequences that take a terminal from one state to another. */
void escapes_switch(const struct terminal_modes *from, const struct terminal_modes *to,
                    ch_strbuf *sequences);

#endif
