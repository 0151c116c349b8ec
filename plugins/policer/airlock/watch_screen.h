/* The terminal of --watch-airlock: lines that scroll, and below them a question that stays. */
#ifndef AIRLOCK_WATCH_SCREEN_H
#define AIRLOCK_WATCH_SCREEN_H

#include "util/base.h"

#include <termios.h>

typedef struct watch_screen {
    bool interactive; /* standard input and output are a terminal */
    struct termios saved;
    char *question; /* or NULL */
} watch_screen;

/* On a terminal, keys then arrive one at a time and are not echoed. */
void screen_open(watch_screen *screen);
void screen_close(watch_screen *screen);
/* Prints a line above the question, with no control characters. */
void screen_print(const watch_screen *screen, const char *format, ...) CH_PRINTF(2, 3);
/* Replaces the question, and discards any key that was pressed before it. NULL removes it. */
void screen_ask(watch_screen *screen, const char *question);

#endif
