#include "messages.h"

#include "base/ui.h"
#include "record.h"
#include "util/file.h"
#include "util/text.h"

#include <sys/file.h>

enum {
    FILE_LIMIT = 1 << 20
};

int messages_redirect(const char *name, ch_error *err)
{
    const char *path = record_path(name, "messages");
    CH_AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || dup2(fd, STDERR_FILENO) < 0)
        return ch_fail_errno(err, "cannot write %s", path);
    return 0;
}

void messages_limit(void)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) == 0 && status.st_size > FILE_LIMIT &&
        ftruncate(STDERR_FILENO, 0) == 0)
        ui_say(CH_LEVEL_WARNING, "earlier messages were dropped, as there were too many to keep");
}

/* The file messages.shown holds the offset up to which clients have shown the messages. */
void messages_show(const char *name)
{
    ch_error ignored;
    struct stat status;
    CH_AUTO_FD int fd = open(record_path(name, "messages"), O_RDONLY | O_CLOEXEC);
    CH_AUTO_FD int mark = ch_lock_file(record_path(name, "messages.shown"), LOCK_EX, &ignored);
    off_t shown = 0;
    if (fd < 0 || mark < 0 || fstat(fd, &status) < 0)
        return;
    if (pread(mark, &shown, sizeof shown, 0) != sizeof shown || shown > status.st_size)
        shown = 0;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (shown == status.st_size || lseek(fd, shown, SEEK_SET) < 0)
        return;
    (void)ch_read_all(fd, 2 * FILE_LIMIT, &text);
    shown += (off_t)text.length;
    (void)!pwrite(mark, &shown, sizeof shown, 0);
    ch_close(&mark);
    CH_AUTO char *safe = ch_printable(ch_strbuf_text(&text), true);
    (void)fputs(safe, stderr);
}
