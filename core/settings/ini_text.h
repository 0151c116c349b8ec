/* Reading and changing INI text, which has been through ch_clean_text(). */
#ifndef CH_CORE_INI_TEXT_H
#define CH_CORE_INI_TEXT_H

#include "util/strbuf.h"

enum {
    INI_LONGEST_LINE = 64 << 10, /* comments may be longer */
    INI_LONGEST_KEY = 150,       /* every distribution's inih reads keys and sections this long */
    INI_LONGEST_SECTION = 48,
    SETTINGS_FILE_LIMIT = 1 << 20
};

/* Stops at the first fault, and puts the name and line before its message. */
int ini_read_text(const char *text, const char *name, ch_ini_handler *handler, void *data,
                  ch_error *err);
/* These two give 1, 0 if there is no such file, or -1. A dangling symlink is an error. */
int ini_read_bytes(const char *path, ch_strbuf *bytes, ch_error *err);
int ini_read_file(const char *path, ch_ini_handler *handler, void *data, ch_error *err);

/* Gives the text with the key set, or removed if `value` is NULL. With `append`, its other values
 * stay. Comments and the order of the rest are kept. */
char *ini_change(const char *text, const char *section, const char *key, const char *value,
                 bool append);

#endif
