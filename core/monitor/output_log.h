/*
 * The output of a detached command: a file of a header and a ring of the latest bytes. The monitor
 * writes it and never waits for a reader. Each client reads it at its own pace.
 */
#ifndef CH_CORE_OUTPUT_LOG_H
#define CH_CORE_OUTPUT_LOG_H

#include "escapes.h"

enum {
    OUTPUT_LOG_SIZE = 4 << 20,
    OUTPUT_LOG_RUNNING = -1,
};

/* As it lies at the start of the file, in the machine's byte order. */
struct output_header {
    char format[12];   /* "chlog 1\n", padded with zeros */
    int32_t exit_code; /* or OUTPUT_LOG_RUNNING */
    uint64_t total;    /* the bytes written so far; byte N lies at N modulo OUTPUT_LOG_SIZE */
    struct terminal_modes modes;
};

struct output_log {
    int fd;
    struct output_header header;
    struct escapes escapes;
};

/* Replaces any old log with a new, empty one. Clients that have the old one open can still read
 * it. */
int output_log_create(struct output_log *log, const char *path, ch_error *err);
/* Bytes that a full disk does not take are dropped. */
void output_log_append(struct output_log *log, const char *bytes, size_t length);
/* Records the exit code, and closes the file. */
void output_log_finish(struct output_log *log, int exit_code);

int output_log_read_header(int fd, struct output_header *header, ch_error *err);
/* Reads from `*position` up to the header's total, and moves it on. It first skips what has been
 * overwritten. Gives the number of bytes, which is 0 at the end. */
size_t output_log_read(int fd, const struct output_header *header, uint64_t *position, char *bytes,
                       size_t room);

#endif
