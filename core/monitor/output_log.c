#include "output_log.h"

#include <fcntl.h>

#define FORMAT "chlog 1\n"

static size_t least(uint64_t left, uint64_t right)
{
    return (size_t)(left < right ? left : right);
}

static off_t offset_of(uint64_t position)
{
    return (off_t)(sizeof(struct output_header) + position % OUTPUT_LOG_SIZE);
}

static size_t room_before_wrap(uint64_t position)
{
    return OUTPUT_LOG_SIZE - position % OUTPUT_LOG_SIZE;
}

static bool write_header(const struct output_log *log)
{
    return pwrite(log->fd, &log->header, sizeof log->header, 0) == sizeof log->header;
}

int output_log_create(struct output_log *log, const char *path, ch_error *err)
{
    CH_AUTO char *draft = ch_format("%s.new", path);
    *log = (struct output_log){.fd = open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                               .header = {FORMAT, OUTPUT_LOG_RUNNING}};
    if (log->fd >= 0 && write_header(log) && rename(draft, path) == 0)
        return 0;
    ch_close(&log->fd);
    return ch_fail_errno(err, "cannot write %s", path);
}

void output_log_append(struct output_log *log, const char *bytes, size_t length)
{
    struct output_header *header = &log->header;
    escapes_follow(&log->escapes, bytes, length);
    header->modes = log->escapes.modes;
    while (length > 0) {
        ssize_t put = pwrite(log->fd, bytes, least(length, room_before_wrap(header->total)),
                             offset_of(header->total));
        if (put <= 0)
            break;
        header->total += (uint64_t)put;
        bytes += put;
        length -= (size_t)put;
    }
    (void)write_header(log);
}

void output_log_finish(struct output_log *log, int exit_code)
{
    log->header.exit_code = exit_code;
    (void)write_header(log);
    ch_close(&log->fd);
}

int output_log_read_header(int fd, struct output_header *header, ch_error *err)
{
    if (pread(fd, header, sizeof *header, 0) == sizeof *header &&
        memcmp(header->format, FORMAT, sizeof FORMAT) == 0)
        return 0;
    return ch_fail(err, "the sandbox's log is damaged, or a newer copilot_here wrote it; the next "
                        "command with --detach replaces it");
}

size_t output_log_read(int fd, const struct output_header *header, uint64_t *position, char *bytes,
                       size_t room)
{
    if (*position >= header->total)
        return 0;
    if (header->total - *position > OUTPUT_LOG_SIZE)
        *position = header->total - OUTPUT_LOG_SIZE;
    size_t wanted = least(least(room, header->total - *position), room_before_wrap(*position));
    ssize_t got = pread(fd, bytes, wanted, offset_of(*position));
    *position = got > 0 ? *position + (uint64_t)got : header->total;
    return got > 0 ? (size_t)got : 0;
}
