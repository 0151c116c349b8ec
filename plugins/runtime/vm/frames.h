/*
 * The sandbox's standard streams on the machine's serial ports. A port cannot say reliably that its
 * data has ended, so the bytes travel in frames. The exit code follows the output on the same port,
 * and so the machine can be stopped as soon as that code arrives.
 */
#ifndef CH_VM_FRAMES_H
#define CH_VM_FRAMES_H

#include "util/base.h"

/* The first three are the streams' own descriptors. An empty frame closes its stream. */
enum frame_kind {
    FRAME_INPUT,
    FRAME_OUTPUT,
    FRAME_ERRORS,
    FRAME_EXIT, /* one byte */
};

struct frame {
    uint32_t kind;
    uint32_t length;
    char bytes[32760];
};

/* These give false once the port is closed, or if it carries anything but a frame. */
bool frame_read(int port, struct frame *frame);
bool frame_write(int port, const struct frame *frame);
/* Sends what one read of `fd` gives. Gives false once that has ended. */
bool frame_forward(int fd, enum frame_kind kind, int port);

#endif
