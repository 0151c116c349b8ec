/* What the helper tells the user: messages through the plugin, and progress on a terminal. */
#ifndef UNDO_MESSAGES_H
#define UNDO_MESSAGES_H

#include "mount/undo/protocol.h"
#include "util/strvec.h"

void say(message_kind kind, const char *format, ...) CH_PRINTF(2, 3);
/* Says the heading and the first of the lines below it, unless there are none. */
void say_list(message_kind kind, const ch_strvec *lines, const char *format, ...) CH_PRINTF(3, 4);

/* Paths are shown relative to this folder where they are in it. */
void show_paths_from(const char *folder);
/* A root and a path below it, fit for one line of a terminal. */
char *shown_path(const char *root, const char *relative);
char *shown_size(uint64_t bytes);

/* Shows a line once the work has taken a while. A `total` of 0 is unknown. Call it often, from one
 * thread at a time. */
void progress_show(const char *work, uint64_t done, uint64_t total);
void progress_clear(void);

#endif
