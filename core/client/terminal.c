#include "terminal.h"

#include "base/ui.h"
#include "util/file.h"

#include <sys/ioctl.h>
#include <termios.h>

/* All zeros: a terminal with no special mode switched on. */
static const struct terminal_modes usual;

static void switch_modes(const struct terminal_modes *from, const struct terminal_modes *to)
{
    CH_AUTO_STRBUF ch_strbuf sequences = {0};
    escapes_switch(from, to, &sequences);
    (void)ch_write_all(STDOUT_FILENO, sequences.data, sequences.length);
}

void terminal_enter(const struct terminal_modes *modes)
{
    /* If we are in the background, tcdrain() suspends us until `fg`. Without it we would save the
     * modes of the shell's line editor, and restore those later. */
    (void)tcdrain(STDIN_FILENO);
    ui_save_terminal();
    struct termios raw;
    if (tcgetattr(STDIN_FILENO, &raw) == 0) {
        cfmakeraw(&raw);
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    switch_modes(&usual, modes);
}

void terminal_leave(const struct terminal_modes *modes)
{
    switch_modes(modes, &usual);
    ui_restore_terminal();
}

void terminal_leave_midway(const struct terminal_modes *modes)
{
    /* Resetting the scrolling region moves the cursor, so its place is saved and restored. */
    static const char reset[] = "\0337\033[r\0338\033[m\033(B\033[?7h";
    (void)ch_write_all(STDOUT_FILENO, "\030", 1); /* cancels a sequence that is half written */
    switch_modes(modes, &usual);
    (void)ch_write_all(STDOUT_FILENO, reset, strlen(reset));
    ui_restore_terminal();
}

uint32_t terminal_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    return (uint32_t)size.ws_row << 16 | size.ws_col;
}

bool terminal_is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool terminal_has_one_output(void)
{
    struct stat out, errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

const char *terminal_find_leave_key(const char *bytes, size_t length)
{
    /* As it is sent plainly, under kitty's keyboard protocol (also with Caps Lock or Num Lock on),
     * and under xterm's modifyOtherKeys. */
    CH_EACH_STRING (key, CH_LIST("\034", "\033[92;5u", "\033[92;5:1u", "\033[92;69u",
                                 "\033[92;133u", "\033[27;5;92~")) {
        const char *found = memmem(bytes, length, key, strlen(key));
        if (found)
            return found;
    }
    return NULL;
}
