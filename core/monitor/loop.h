/* Waiting: for descriptors that plugins watch, for children, and for signals that end a run. */
#ifndef CH_CORE_LOOP_H
#define CH_CORE_LOOP_H

#include "util/base.h"

#include <poll.h>

/* From now on INT, TERM, HUP and QUIT are noted and not fatal, so that a run can clean up. */
int loop_catch_signals(ch_error *err);
/* While held, those signals are blocked except inside our own waits. A plugin that waits in
 * ch_job_finish() sees them as pending, and gives up. */
void loop_hold_signals(bool hold);
/* These give the signal that has arrived, or 0. loop_take_signal() also clears it. */
int loop_signal(void);
int loop_take_signal(void);
/* In a forked child: replaces the wake-up pipe, so that it is not shared with the parent. */
void loop_after_fork(void);

/* Between these two calls SIGWINCH and SIGTSTP are noted too, each by itself. */
void loop_catch_terminal_signals(void);
void loop_release_terminal_signals(void);
bool loop_take_terminal_signal(int number);
/* Stops this process, or its whole group, as Ctrl-Z does. Returns when it is continued. */
void loop_suspend(bool whole_group);

void loop_watch(const ch_host *host, int fd, ch_watcher *watcher, void *data);
/* Waits until `fd` can be read, a child ends, a signal arrives, a watcher has run or the time is
 * up. -1 is no descriptor, or no limit. Fails if a watcher does. */
int loop_once(int fd, int milliseconds, ch_error *err);
/* Fails if any watcher ever has, so that its failure inside a plugin's own wait is not lost. */
int loop_failure(ch_error *err);
/* Like poll(), and also returns when a signal has arrived. It runs no watcher. */
int loop_poll(struct pollfd *waits, size_t count, int milliseconds);
/* The earlier of two deadlines, where 0 is none. */
int64_t loop_earlier(int64_t one, int64_t other);
/* Waits for `fd` alone; false if a signal came first. */
bool loop_await(int fd);

#endif
