/* Undoes a response's Content-Encoding, a piece at a time. */
#ifndef AIRLOCK_DECOMPRESS_H
#define AIRLOCK_DECOMPRESS_H

#include "common/http/buffer.h"

typedef struct decompressor decompressor;

/* gzip, x-gzip, deflate, br or zstd, in any letter case. NULL for any other. */
decompressor *decompress_new(const char *encoding);
/* An http_rewriter: takes from `in`, and adds at most HTTP_PIECE bytes to `out`. */
int decompress_run(decompressor *self, http_buffer *in, bool last, http_buffer *out, ch_error *err);
void decompress_free(decompressor *self);

#endif
