/* What the helper tells the user: messages through the plugin, and progress on a terminal. */
#ifndef UNDO_MESSAGES_H
#define UNDO_MESSAGES_H

#include "mount/undo/protocol.h"
#include "util/strvec.h"

void say(message_kind kind, const char *format, ...) CH_PRINTF(2, 3);
/* Sends a heading and the first 20 of `lines` below it, with a count of the rest. Sends nothing if
 * `lines` is empty. */
void say_list(message_kind kind, const ch_strvec *lines, const char *format, ...) CH_PRINTF(3, 4);

/* Paths are shown relative to this folder where they are in it. */
void show_paths_from(const char *folder);
/* Joins the two into a path to show the user, without control characters. The caller frees it. */
char *shown_path(const char *root, const char *relative);
char *shown_size(uint64_t bytes);

/* Shows a line once the work has taken a while. A `total` of 0 is unknown. Call it often, from one
 * thread at a time. */
void progress_show(const char *work, uint64_t done, uint64_t total);
void progress_clear(void);

#endif
