#include "watch_screen.h"

#include "util/text.h"

#include <sys/ioctl.h>

void screen_open(watch_screen *screen)
{
    *screen = (watch_screen){0};
    screen->interactive = isatty(STDOUT_FILENO) && tcgetattr(STDIN_FILENO, &screen->saved) == 0;
    if (!screen->interactive)
        return;
    struct termios keys = screen->saved;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &keys);
}

static void erase_question(const watch_screen *screen)
{
    struct winsize size = {0};
    if (!screen->question)
        return;
    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size_t rows_above = size.ws_col ? (strlen(screen->question) - 1) / size.ws_col : 0;
    if (rows_above)
        printf("\033[%zuA", rows_above);
    printf("\r\033[J");
}

static void draw_question(const watch_screen *screen)
{
    printf("%s", screen->question ? screen->question : "");
    (void)fflush(stdout);
}

void screen_print(const watch_screen *screen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *text = ch_vformat(format, arguments);
    va_end(arguments);
    CH_AUTO char *line = ch_printable(text, false);
    erase_question(screen);
    puts(line);
    draw_question(screen);
}

void screen_ask(watch_screen *screen, const char *question)
{
    erase_question(screen);
    free(screen->question);
    screen->question = question ? ch_printable(question, false) : NULL;
    if (question)
        (void)tcflush(STDIN_FILENO, TCIFLUSH);
    draw_question(screen);
}

void screen_close(watch_screen *screen)
{
    screen_ask(screen, NULL);
    if (screen->interactive)
        (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->saved);
}
