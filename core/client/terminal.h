/* The user's terminal, while a client relays it to a command. */
#ifndef CH_CORE_TERMINAL_H
#define CH_CORE_TERMINAL_H

#include "monitor/escapes.h"

/* Makes it raw, and switches on the modes that the command had on when the user last left. */
void terminal_enter(const struct terminal_modes *modes);
/* Switches those modes off, and puts back all else as it was. */
void terminal_leave(const struct terminal_modes *modes);
/* The same for a command that may be in the middle of drawing: it also resets the colours, the
 * character set, line wrapping and the scrolling region. */
void terminal_leave_midway(const struct terminal_modes *modes);
/* As WIRE_RESIZE gives it. With no terminal, that of a usual one. */
uint32_t terminal_size(void);
/* Whether the input is a terminal that another job has in the foreground. */
bool terminal_is_in_background(void);
/* Whether the errors go to the same file or terminal as the output. */
bool terminal_has_one_output(void);
/* Where the key that leaves a detached command starts in this input, or NULL. */
const char *terminal_find_leave_key(const char *bytes, size_t length);

#define TERMINAL_LEAVE_KEY "Ctrl-\\"

#endif
