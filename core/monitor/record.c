#include "record.h"

#include "base/keep.h"
#include "base/paths.h"
#include "util/file.h"
#include "util/socket.h"

#include <ctype.h>
#include <sys/file.h>

#define RECORD_FILE "sandbox.json"

enum {
    NAME_LIMIT = 64,
    RECORD_LIMIT = 4 << 20,
};

int record_check_name(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 "0123456789._-");
    if (isalnum((unsigned char)name[0]) && !name[length] && length <= NAME_LIMIT)
        return 0;
    return ch_fail(err,
                   "\"%.100s\" is not a valid name for a sandbox; use up to %d letters, digits, "
                   "dots, dashes and underscores, and start with a letter or digit",
                   name, NAME_LIMIT);
}

const char *record_path(const char *name, const char *file)
{
    return keep("%s/sandboxes/%s%s%s", paths.state, name, *file ? "/" : "", file);
}

int record_list(ch_strvec *names, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec found = {0};
    if (ch_list_folder(record_path("", ""), &found, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&found))
        if (record_check_name(NULL, name, err) == 0 && ch_exists(record_path(name, RECORD_FILE)))
            ch_strvec_push(names, name);
    return 0;
}

ch_place record_place(const char *name)
{
    return (ch_place){.name = keep_copy(name),
                      .home = record_path(name, "home"),
                      .lasting = record_path(name, "plugins")};
}

int record_read(const char *name, cJSON **record, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    const char *path = record_path(name, RECORD_FILE);
    int found = ch_read_file(path, RECORD_LIMIT, &text, err);
    if (found <= 0)
        return found;
    CH_AUTO_JSON cJSON *read = cJSON_Parse(ch_strbuf_text(&text));
    if (protocol_number(read, "version") > RECORD_VERSION)
        return ch_fail(err, "a newer copilot_here made the sandbox %s; upgrade to use it", name);
    if (!protocol_number(read, "version") || !protocol_text(read, "project") ||
        !protocol_text(read, "folder"))
        return ch_fail(err,
                       "%s is damaged. Save what you need from %s, then run: copilot_here "
                       "--remove-sandbox %s --force",
                       path, record_place(name).home, name);
    *record = CH_TAKE(read);
    return 1;
}

int record_write(const char *name, const cJSON *record, ch_error *err)
{
    CH_AUTO char *text = cJSON_Print(record);
    return ch_write_file(record_path(name, RECORD_FILE), text, 0600, true, err);
}

int record_try_lock(const char *name, int *lock, ch_error *err)
{
    const char *path = record_path(name, "lock");
    if (ch_make_folders(record_path(name, ""), 0700, err) < 0)
        return -1;
    CH_AUTO_FD int fd = ch_lock_file(path, LOCK_EX | LOCK_NB, err);
    if (fd < 0)
        return errno == EWOULDBLOCK || errno == ENOENT ? 0 : -1;
    /* The sandbox may have been removed between our opening the file and locking it. */
    struct stat held, named;
    if (fstat(fd, &held) < 0 || stat(path, &named) < 0 || held.st_ino != named.st_ino)
        return 0;
    *lock = ch_take_fd(&fd);
    return 1;
}

bool record_is_locked(const char *name)
{
    CH_AUTO_FD int fd = open(record_path(name, "lock"), O_RDONLY | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

int record_become_monitor(const char *name, ch_error *err)
{
    const char *path = record_path(name, "monitor.lock");
    (void)unlink(record_path(name, "stopping"));
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0)
        return 0;
    ch_close(&fd);
    return ch_fail_errno(err, "cannot lock %s", path);
}

pid_t record_monitor(const char *name)
{
    struct flock holder = {.l_type = F_RDLCK};
    CH_AUTO_FD int fd = open(record_path(name, "monitor.lock"), O_RDONLY | O_CLOEXEC);
    bool held = fd >= 0 && fcntl(fd, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    return held && holder.l_pid > 0 ? holder.l_pid : 0;
}

int record_connect(const char *name)
{
    ch_error ignored;
    CH_AUTO_FD int fd = ch_unix_connect(record_path(name, "monitor"), &ignored);
    return fd < 0 || ch_set_blocking(fd, false) < 0 ? -1 : ch_take_fd(&fd);
}
