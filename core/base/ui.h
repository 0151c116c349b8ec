/* Talking to the user, on stderr. All text is made safe for a terminal here. */
#ifndef CH_CORE_UI_H
#define CH_CORE_UI_H

#include "util/base.h"

void ui_say(ch_level level, const char *format, ...) CH_PRINTF(2, 3);
void ui_vsay(ch_level level, const char *format, va_list arguments) CH_PRINTF(2, 0);
/* Prints a line of a command's result, on stdout. */
void ui_print(const char *format, ...) CH_PRINTF(1, 2);

/* Whether somebody can answer a question. */
bool ui_attended(void);
/* Gives the answer, trimmed, or NULL. */
const char *ui_ask(const char *question);
bool ui_confirm(const char *question);

/* Prints one result of --doctor, and counts it if it is a fault. `fix` may be NULL. */
void ui_finding(ch_level level, const char *text, const char *fix);
unsigned ui_fault_count(void);

/* Around a run on a terminal: its title shows the folder meanwhile, and then the title and the
 * modes are put back as they were. */
void ui_save_terminal(void);
void ui_restore_terminal(void);

#endif
