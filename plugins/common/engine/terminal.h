/* The program that relays a terminal leaves it raw if it is killed, so its runtime keeps a copy. */
#ifndef CH_ENGINE_TERMINAL_H
#define CH_ENGINE_TERMINAL_H

#include "util/base.h"

#include <termios.h>

struct terminal_modes {
    bool saved;
    int fd;
    struct termios modes;
};

static inline void terminal_save(struct terminal_modes *terminal, const ch_launch *launch)
{
    terminal->fd = launch->in;
    terminal->saved = launch->terminal && tcgetattr(launch->in, &terminal->modes) == 0;
}

static inline void terminal_restore(const struct terminal_modes *terminal)
{
    if (terminal->saved && tcgetpgrp(terminal->fd) == getpgrp())
        tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
}

#endif
