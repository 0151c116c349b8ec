#include "common/tree/watch.h"

#ifdef __linux__

#include "util/path.h"
#include "util/socket.h"
#include "util/text.h"

#include <sys/inotify.h>
#include <sys/syscall.h>

enum {
    /* The most read() calls in one tree_watch_read(). It is enough to drain a full inotify queue,
     * and keeps a folder that changes constantly from blocking the caller for ever. */
    READ_LIMIT = 256
};

struct tree_watched {
    int folder; /* the inotify watch descriptor of the folder that holds `name` */
    char *name;
    size_t tag;
};

static void remember(tree_watch *watch, int folder, const char *name, size_t tag, bool new_tag)
{
    for (size_t i = 0; !new_tag && i < watch->count; i++)
        if (watch->names[i].tag == tag && watch->names[i].folder == folder &&
            ch_equal(watch->names[i].name, name))
            return;
    watch->names = ch_resize(watch->names, watch->count + 1, sizeof *watch->names);
    watch->names[watch->count++] = (struct tree_watched){folder, ch_copy(name), tag};
}

int tree_watch_add(tree_watch *watch, const char *root, const char *relative, size_t tag,
                   ch_error *err)
{
    if (!watch->open && (watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        return ch_fail_errno(err, "cannot watch %s (raise fs.inotify.max_user_instances)", root);
    watch->open = true;
    bool new_tag = tag >= watch->tag_count;
    if (new_tag)
        watch->tag_count = tag + 1;
    for (const char *at = relative; *at;) {
        CH_AUTO char *folder = ch_format("%s/%.*s", root, (int)(at - relative), relative);
        CH_AUTO char *name = ch_copy_n(at, strcspn(at, "/"));
        int number = inotify_add_watch(watch->fd, folder, IN_CREATE | IN_DELETE | IN_MOVE);
        if (number < 0 && (errno == ENOENT || errno == ENOTDIR))
            return 0;
        if (number < 0 && errno != EACCES)
            return ch_fail_errno(err, "cannot watch %s (see fs.inotify.max_user_watches)", folder);
        remember(watch, number, name, tag, new_tag);
        at += strlen(name);
        at += strspn(at, "/");
    }
    return 0;
}

static bool read_events(tree_watch *watch, bool *changed)
{
    char events[65536] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t length = read(watch->fd, events, sizeof events);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(events + at);
        at += (ssize_t)(sizeof *event + event->len);
        for (size_t i = 0; i < watch->count; i++)
            if ((event->mask & IN_Q_OVERFLOW) ||
                (event->len && event->wd == watch->names[i].folder &&
                 ch_equal(event->name, watch->names[i].name)))
                changed[watch->names[i].tag] = true;
    }
    return length > 0;
}

void tree_watch_read(tree_watch *watch, bool *changed)
{
    for (int reads = 0; reads < READ_LIMIT && read_events(watch, changed); reads++)
        continue;
}

/* The last close() of an inotify descriptor blocks for about 10 ms, which is a third of a whole run
 * on bubblewrap. So a child process keeps a duplicate until this process has closed its own, and
 * then exits, which makes the child do the waiting. */
static void close_in_background(int fd)
{
    int ends[2] = {-1, -1};
    char byte = 0;
    ch_error ignored;
    if (ch_socket_pair(SOCK_STREAM, ends, &ignored) == 0 && fork() == 0) {
        bool ready = dup2(ends[1], STDIN_FILENO) >= 0 && dup2(fd, STDOUT_FILENO) >= 0 &&
                     syscall(SYS_close_range, STDERR_FILENO, ~0U, 0) == 0;
        _exit(!ready || write(STDIN_FILENO, &byte, 1) < 0 || read(STDIN_FILENO, &byte, 1) < 0);
    }
    ch_close(&ends[1]);
    /* The child inherited every descriptor, including those that hold file locks. Wait for the byte
     * that it sends once it has closed them, so that no lock outlives this process. */
    while (read(ends[0], &byte, 1) < 0 && errno == EINTR)
        continue;
    close(fd);
    ch_close(&ends[0]);
}

void tree_watch_close(const ch_host *host, tree_watch *watch)
{
    if (watch->open) {
        host->watch(host, watch->fd, NULL, NULL);
        close_in_background(watch->fd);
    }
    for (size_t i = 0; i < watch->count; i++)
        free(watch->names[i].name);
    free(watch->names);
    *watch = (tree_watch){0};
}

#else

int tree_watch_add(CH_UNUSED tree_watch *watch, CH_UNUSED const char *root,
                   CH_UNUSED const char *relative, CH_UNUSED size_t tag, CH_UNUSED ch_error *err)
{
    return 0;
}

void tree_watch_read(CH_UNUSED tree_watch *watch, CH_UNUSED bool *changed)
{
}

void tree_watch_close(CH_UNUSED const ch_host *host, CH_UNUSED tree_watch *watch)
{
}

#endif
