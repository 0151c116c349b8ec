#include "loop.h"

#include "base/keep.h"
#include "util/socket.h"

#include <signal.h>

struct watch {
    const ch_host *host;
    int fd;
    ch_watcher *watcher; /* NULL in a free slot */
    void *data;
    bool busy; /* a watcher may wait for a side sandbox, and must not be entered twice */
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static struct list watches;
static int wake[2] = {-1, -1};       /* a pipe that the signal handler writes to, to wake poll() */
static volatile sig_atomic_t caught; /* the last signal that asks for the end, or 0 */
static volatile sig_atomic_t resized, suspended;
static bool held; /* see loop_hold_signals() */
static const char *failure;

static void note_signal(int number)
{
    int saved = errno;
    if (number == SIGWINCH)
        resized = true;
    else if (number == SIGTSTP)
        suspended = true;
    else if (number != SIGCHLD)
        caught = number;
    ssize_t written CH_UNUSED = write(wake[1], "", 1); /* a full pipe wakes us as well */
    errno = saved;
}

static int open_wake_pipe(ch_error *err)
{
    if (ch_pipe(wake, err) < 0)
        return -1;
    ch_set_blocking(wake[0], false);
    ch_set_blocking(wake[1], false);
    return 0;
}

/* A signal that was ignored when we started, as under nohup, stays so. */
static void set_handler(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    struct sigaction before;
    sigaction(number, NULL, &before);
    if (before.sa_handler != SIG_IGN || number == SIGCHLD || number == SIGWINCH)
        sigaction(number, &action, NULL);
}

int loop_catch_signals(ch_error *err)
{
    if (wake[0] >= 0)
        return 0;
    if (open_wake_pipe(err) < 0)
        return -1;
    set_handler(SIGCHLD, note_signal);
    for (size_t i = 0; i < CH_COUNT(ending_signals); i++)
        set_handler(ending_signals[i], note_signal);
    (void)signal(SIGPIPE, SIG_IGN);
    return 0;
}

/* The two descriptors that were just closed are free, so the new pipe cannot fail for lack of
 * any. */
void loop_after_fork(void)
{
    ch_close(&wake[0]);
    ch_close(&wake[1]);
    (void)open_wake_pipe(&(ch_error){0});
}

void loop_catch_terminal_signals(void)
{
    set_handler(SIGWINCH, note_signal);
    set_handler(SIGTSTP, note_signal);
}

void loop_release_terminal_signals(void)
{
    set_handler(SIGWINCH, SIG_DFL);
    set_handler(SIGTSTP, SIG_DFL);
}

bool loop_take_terminal_signal(int number)
{
    volatile sig_atomic_t *noted = number == SIGWINCH ? &resized : &suspended;
    if (!*noted)
        return false;
    *noted = false;
    return true;
}

void loop_suspend(bool whole_group)
{
    set_handler(SIGTSTP, SIG_DFL);
    (void)kill(whole_group ? 0 : getpid(), SIGTSTP);
    set_handler(SIGTSTP, note_signal);
}

static void block_signals(bool block)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < CH_COUNT(ending_signals); i++)
        sigaddset(&set, ending_signals[i]);
    sigprocmask(block ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

void loop_hold_signals(bool hold)
{
    held = hold;
    block_signals(hold);
}

static int poll_with_signals(struct pollfd *polls, size_t count, int milliseconds)
{
    if (held)
        block_signals(false);
    int ready = poll(polls, (nfds_t)count, milliseconds);
    if (held)
        block_signals(true);
    char drained[64];
    while (count && polls[0].revents && read(wake[0], drained, sizeof drained) > 0)
        continue;
    return ready;
}

int loop_signal(void)
{
    if (held)
        poll_with_signals(NULL, 0, 0);
    return caught;
}

int loop_take_signal(void)
{
    int number = loop_signal();
    if (number)
        caught = 0;
    return number;
}

void loop_watch(const ch_host *host, int fd, ch_watcher *watcher, void *data)
{
    struct watch *slot = NULL;
    EACH (struct watch, watch, &watches)
        if (watch->fd == fd || (!slot && !watch->watcher && !watch->busy))
            slot = watch;
    if (!slot)
        list_add(&watches, slot = keep_alloc(sizeof *slot));
    *slot = (struct watch){host, fd, watcher, data, slot->busy};
}

/* An earlier watcher may have used up or replaced the descriptor since it was polled. */
static bool is_ready(int fd)
{
    struct pollfd one = {.fd = fd, .events = POLLIN};
    return poll(&one, 1, 0) > 0;
}

int loop_once(int fd, int milliseconds, ch_error *err)
{
    size_t count = watches.count;
    CH_AUTO struct pollfd *polls = ch_resize(NULL, count + 2, sizeof *polls);
    polls[0] = (struct pollfd){.fd = wake[0], .events = POLLIN};
    polls[1] = (struct pollfd){.fd = fd, .events = POLLIN};
    for (size_t i = 0; i < count; i++) {
        const struct watch *watch = watches.items[i];
        bool wanted = watch->watcher && !watch->busy;
        polls[i + 2] = (struct pollfd){.fd = wanted ? watch->fd : -1, .events = POLLIN};
    }
    if (poll_with_signals(polls, count + 2, milliseconds) <= 0)
        return 0;
    for (size_t i = 0; i < count; i++) {
        struct watch *watch = watches.items[i];
        if (!polls[i + 2].revents || !watch->watcher || !is_ready(watch->fd))
            continue;
        watch->busy = true;
        int result = watch->watcher(watch->host, watch->fd, watch->data, err);
        watch->busy = false;
        if (result < 0) {
            watch->watcher = NULL;
            failure = keep_copy(err->message);
            return -1;
        }
    }
    return 0;
}

int loop_failure(ch_error *err)
{
    return failure ? ch_fail(err, "%s", failure) : 0;
}

int loop_poll(struct pollfd *waits, size_t count, int milliseconds)
{
    CH_AUTO struct pollfd *polls = ch_resize(NULL, count + 1, sizeof *polls);
    polls[0] = (struct pollfd){.fd = wake[0], .events = POLLIN};
    for (size_t i = 0; i < count; i++)
        polls[i + 1] = (struct pollfd){.fd = waits[i].fd, .events = waits[i].events};
    int ready = poll_with_signals(polls, count + 1, milliseconds);
    for (size_t i = 0; i < count; i++)
        waits[i].revents = polls[i + 1].revents;
    return ready;
}

int64_t loop_earlier(int64_t one, int64_t other)
{
    return one && (!other || one < other) ? one : other;
}

bool loop_await(int fd)
{
    struct pollfd polls[] = {{.fd = wake[0], .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    while (!loop_signal() && !polls[1].revents)
        poll_with_signals(polls, CH_COUNT(polls), -1);
    return !caught;
}
