/* Reads and writes the frames of frames.h. Both vm-start and vm-init use it. */
#include "frames.h"

#include "util/file.h"

_Static_assert(offsetof(struct frame, bytes) == FRAME_HEADER_SIZE, "see frames.h");

static bool read_exactly(int fd, char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, length));
        if (got <= 0)
            return false;
        bytes += got;
        length -= (size_t)got;
    }
    return true;
}

bool frame_read(int port, struct frame *frame)
{
    return read_exactly(port, (char *)frame, FRAME_HEADER_SIZE) && frame->kind <= FRAME_EXIT &&
           frame->length <= sizeof frame->bytes && read_exactly(port, frame->bytes, frame->length);
}

bool frame_write(int port, const struct frame *frame)
{
    return ch_write_all(port, frame, FRAME_HEADER_SIZE + frame->length) == 0;
}

bool frame_forward(int fd, enum frame_kind kind, int port)
{
    struct frame frame;
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, frame.bytes, sizeof frame.bytes));
    frame.kind = kind;
    frame.length = got > 0 ? (uint32_t)got : 0;
    return frame_write(port, &frame) && got > 0;
}
