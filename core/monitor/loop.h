/* Waiting: for descriptors that plugins watch, for children, and for signals that end a run. */
#ifndef CH_CORE_LOOP_H
#define CH_CORE_LOOP_H

#include "util/base.h"

/* From now on INT, TERM, HUP and QUIT are noted and not fatal, so that a run can clean up. */
int loop_catch_signals(ch_error *err);
/* While held they stay pending, which is how a job that a plugin waits for learns of them. */
void loop_hold_signals(bool hold);
/* The signal that has arrived, or 0. Taking it forgets it. */
int loop_signal(void);
int loop_take_signal(void);

void loop_watch(const ch_host *host, int fd, ch_watcher *watcher, void *data);
/* Waits until `fd` can be read, a child ends, a signal arrives, a watcher has run or the time is
 * up. -1 is no descriptor, or no limit. Fails if a watcher does. */
int loop_once(int fd, int milliseconds, ch_error *err);
/* Waits for `fd` alone; false if a signal came first. */
bool loop_await(int fd);

#endif
