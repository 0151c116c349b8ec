/*
 * The protocol between copy-files on the host and copy-peer in the volume. Frames have the header
 * of core/guest/wire.h. The host's records of a volume are files of the same frames. The peer first
 * sends the byte FRAMES_READY. It then writes nothing until it gets FRAME_FLUSH, so the two sides
 * cannot deadlock by both writing.
 */
#ifndef CH_COPY_FRAMES_H
#define CH_COPY_FRAMES_H

#include "../guest/wire.h"

enum {
    FRAMES_READY = '!',
    FRAMES_NEED_PROGRAM = '?', /* from a runtime's script, which then reads the peer's program */
    FRAME_LIMIT = 128 << 10,
    DEPTH_LIMIT = 200, /* the most components that a path may have */
};

enum frame_type {
    FRAME_TREE = 1, /* text: the folder of the volume that the next frames are about */
    FRAME_LIST,     /* answered by FRAME_MARK, a FRAME_ENTRY for each file, and FRAME_END */
    FRAME_MARK,     /* text: a random name that the tree gets once it has been filled */
    FRAME_ENTRY,    /* facts and a path */
    FRAME_PUT,      /* facts and a path, then the content of a file or symlink; see put_flags */
    FRAME_REMOVE,   /* facts and a path */
    FRAME_DONE,     /* answers a put or a removal: the new facts; number: 1 if it was left undone */
    FRAME_GET,      /* facts and a path; answered by FRAME_PUT, or FRAME_END if it has gone */
    FRAME_DATA,
    FRAME_END,   /* number, after a list: how many files it had to leave out */
    FRAME_FLUSH, /* asks for the answers, and follows the last of them */
};

enum put_flags {
    PUT_IN_PLACE = 1 << 0,     /* the file may already be mounted, so it must keep its inode */
    PUT_IF_UNCHANGED = 1 << 1, /* only if the file's ctime is still that of the facts */
    PUT_UNUSED_TREE = 1 << 2,  /* nothing reads the tree yet, so a file needs no temporary name */
};

/* A file's "facts" are the part of its stat() that is compared and copied. Times are in
 * nanoseconds. A mode of 0 means that there is no such file. */
struct file_facts {
    uint64_t mode, size;
    int64_t mtime, ctime;
};

/* The last frame that was read. Its bytes are followed by a NUL. */
struct frame {
    struct wire_header header;
    char bytes[FRAME_LIMIT + 1];
};

/* Both programs end at their first failure, with a message on standard error. */
_Noreturn void fail(const char *format, ...) CH_PRINTF(1, 2);
_Noreturn void fail_errno(const char *format, ...) CH_PRINTF(1, 2);

FILE *frames_open(int fd, const char *mode);
void frames_flush(FILE *out);
void frame_write(FILE *out, enum frame_type type, uint32_t number, const void *bytes,
                 size_t length);
void frame_write_text(FILE *out, enum frame_type type, const char *text);
void frame_write_entry(FILE *out, enum frame_type type, uint32_t number,
                       const struct file_facts *facts, const char *path);

/* Gives the frame's type, or 0 if the stream ends before it. */
uint32_t frame_read(FILE *in, struct frame *frame);
/* Reads a frame of the first type, and gives true, or one of the second, and gives false. */
bool frame_read_either(FILE *in, struct frame *frame, enum frame_type first,
                       enum frame_type second);
void frame_expect(FILE *in, struct frame *frame, enum frame_type type);
/* Gives the frame's facts, with any mode bits dropped that are never copied. */
struct file_facts frame_facts(const struct frame *frame);
/* Gives the path after the facts. It fails unless that stays below the folder where it starts, and
 * has at most DEPTH_LIMIT names. */
const char *frame_path(const struct frame *frame);

#endif
