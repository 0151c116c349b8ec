#include "common/json/log.h"

#include "util/file.h"
#include "util/path.h"

#include <poll.h>
#include <sys/file.h>
#include <time.h>

enum {
    LOCK_WAIT_MS = 2000
};

int json_log_open(const ch_host *host, const char *name, ch_error *err)
{
    static const char ignore_all[] = "*\n";
    const char *root = host->paths->current;
    CH_AUTO char *folder = ch_path_join(ch_path_name(host->paths->local), "logs");
    CH_AUTO char *path = ch_path_join(folder, name);
    CH_AUTO char *ignore = ch_path_join(folder, ".gitignore");
    CH_AUTO_FD int fd = ch_open_below(root, path, O_RDWR | O_APPEND | O_CREAT, 0600, err);
    if (fd < 0)
        return -1;
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1)
        return ch_fail(err, "%s is not a plain file of its own; remove it", path);

    CH_AUTO_FD int fresh = ch_open_below(root, ignore, O_WRONLY | O_CREAT | O_EXCL, 0644, err);
    if (fresh < 0 && errno != EEXIST)
        return -1;
    if (fresh >= 0 && ch_write_all(fresh, ignore_all, strlen(ignore_all)) < 0)
        return ch_fail_errno(err, "cannot write %s", ignore);
    return ch_take_fd(&fd);
}

/* Locks the log, since other runs write to it too. A sandbox can also take the lock and never
 * release it. So after one wait has timed out, we do not wait again until we have got the lock. */
static bool take_lock(int fd)
{
    static bool last_try_failed;
    int64_t deadline = ch_now_ms() + (last_try_failed ? 0 : LOCK_WAIT_MS);
    while ((last_try_failed = flock(fd, LOCK_EX | LOCK_NB) < 0) && errno == EWOULDBLOCK &&
           ch_now_ms() < deadline)
        (void)poll(NULL, 0, 1);
    return !last_try_failed;
}

/* Drops the oldest lines. It rewrites the file in place, since other runs have it open. */
static int keep_newest(int fd, off_t size)
{
    CH_AUTO char *tail = ch_alloc(JSON_LOG_KEPT);
    ssize_t length = pread(fd, tail, JSON_LOG_KEPT, size - JSON_LOG_KEPT);
    if (length <= 0)
        return (int)length;
    const char *cut = memchr(tail, '\n', (size_t)length);
    if (ftruncate(fd, 0) < 0)
        return -1;
    return cut ? ch_write_all(fd, cut + 1, (size_t)(tail + length - cut - 1)) : 0;
}

static void append(int fd, const char *line)
{
    struct stat status;
    size_t length = strlen(line);
    if (length > JSON_LOG_KEPT || fstat(fd, &status) < 0)
        return;
    if (status.st_size + (off_t)length <= JSON_LOG_LIMIT || keep_newest(fd, status.st_size) == 0)
        (void)ch_write_all(fd, line, length);
}

void json_log_write(int fd, cJSON *entry)
{
    char stamp[32];
    struct tm parts;
    if (fd < 0)
        return;
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ",
                   gmtime_r(&(time_t){time(NULL)}, &parts));
    json_set(entry, "ts", cJSON_CreateString(stamp));
    CH_AUTO char *text = cJSON_PrintUnformatted(entry);
    CH_AUTO char *line = ch_format("%s\n", text);
    bool locked = take_lock(fd);
    append(fd, line);
    if (locked)
        (void)flock(fd, LOCK_UN);
}
