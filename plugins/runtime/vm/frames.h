/*
 * The sandbox's standard streams on the machine's serial ports. A port cannot say reliably that its
 * data has ended, so the bytes travel in frames. The exit code follows the output on the same port,
 * and so the machine can be stopped as soon as that code arrives.
 */
#ifndef CH_VM_FRAMES_H
#define CH_VM_FRAMES_H

#include "util/base.h"

/* The first three equal the descriptors 0, 1 and 2. An empty frame closes its stream. */
enum frame_kind {
    FRAME_INPUT,
    FRAME_OUTPUT,
    FRAME_ERRORS,
    FRAME_EXIT, /* one byte: the exit code */
};

enum {
    FRAME_SIZE = 32 << 10,                    /* of the largest frame, with its header */
    FRAME_HEADER_SIZE = 2 * sizeof(uint32_t), /* kind and length */
};

struct frame {
    uint32_t kind;
    uint32_t length;
    char bytes[FRAME_SIZE - FRAME_HEADER_SIZE];
};

/* These give false once the port is closed, or if it carries anything but a frame. */
bool frame_read(int port, struct frame *frame);
bool frame_write(int port, const struct frame *frame);
/* Reads once from `fd` and sends that as a frame. Returns false at end-of-file or on an error. */
bool frame_forward(int fd, enum frame_kind kind, int port);

#endif
