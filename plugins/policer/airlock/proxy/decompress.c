#include "decompress.h"

#include "common/http/stream.h"
#include "util/text.h"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

enum {
    GZIP_WINDOW = 16 + MAX_WBITS, /* adding 16 tells zlib to expect a gzip header */
    ZSTD_WINDOW_LOG = 23,         /* 8 MiB, the most that RFC 9659 allows in HTTP */
};

/* One step: each function lowers the two counts by what it has read and written. */
typedef struct step {
    uint8_t *in, *out;
    size_t in_left, out_left;
} step;

/* Gives false if the data is damaged. */
typedef bool step_function(decompressor *self, step *at);

struct decompressor {
    step_function *run;
    bool started;
    bool unfinished; /* the compressed data needs more bytes to be complete */
    z_stream zlib;
    BrotliDecoderState *brotli;
    ZSTD_DStream *zstd;
};

static bool run_zlib(decompressor *self, step *at, int window)
{
    z_stream *zlib = &self->zlib;
    if (!self->started && inflateInit2(zlib, window) != Z_OK)
        return false;
    zlib->next_in = at->in;
    zlib->avail_in = (uInt)at->in_left;
    zlib->next_out = at->out;
    zlib->avail_out = (uInt)at->out_left;
    int status = inflate(zlib, Z_SYNC_FLUSH);
    at->in_left = zlib->avail_in;
    at->out_left = zlib->avail_out;
    self->unfinished = status != Z_STREAM_END;
    /* gzip may have several members, one after another. */
    return status == Z_STREAM_END ? inflateReset(zlib) == Z_OK
                                  : status == Z_OK || status == Z_BUF_ERROR;
}

static bool run_gzip(decompressor *self, step *at)
{
    return run_zlib(self, at, GZIP_WINDOW);
}

/* Some servers leave out the zlib header that "deflate" should have. */
static bool run_deflate(decompressor *self, step *at)
{
    bool has_header = at->in_left && (*at->in & 0x0f) == Z_DEFLATED;
    return run_zlib(self, at, has_header ? MAX_WBITS : -MAX_WBITS);
}

static bool run_brotli(decompressor *self, step *at)
{
    if (!self->started && !(self->brotli = BrotliDecoderCreateInstance(NULL, NULL, NULL)))
        return false;
    const uint8_t *in = at->in;
    BrotliDecoderResult result = BrotliDecoderDecompressStream(self->brotli, &at->in_left, &in,
                                                               &at->out_left, &at->out, NULL);
    self->unfinished = result != BROTLI_DECODER_RESULT_SUCCESS;
    return result != BROTLI_DECODER_RESULT_ERROR && (self->unfinished || !at->in_left);
}

static bool run_zstd(decompressor *self, step *at)
{
    if (!self->started) {
        if (!(self->zstd = ZSTD_createDStream()))
            return false;
        (void)ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
    }
    ZSTD_inBuffer in = {at->in, at->in_left, 0};
    ZSTD_outBuffer out = {at->out, at->out_left, 0};
    size_t status = ZSTD_decompressStream(self->zstd, &out, &in);
    at->in_left -= in.pos;
    at->out_left -= out.pos;
    self->unfinished = status != 0;
    return !ZSTD_isError(status);
}

static step_function *function_for(const char *encoding)
{
    static const struct {
        const char *name;
        step_function *run;
    } encodings[] = {{"gzip", run_gzip},
                     {"x-gzip", run_gzip},
                     {"deflate", run_deflate},
                     {"br", run_brotli},
                     {"zstd", run_zstd}};
    for (size_t i = 0; i < CH_COUNT(encodings); i++)
        if (ch_equal_any_case(encodings[i].name, encoding))
            return encodings[i].run;
    return NULL;
}

decompressor *decompress_new(const char *encoding)
{
    if (!function_for(encoding))
        return NULL;
    decompressor *self = ch_alloc(sizeof *self);
    self->run = function_for(encoding);
    return self;
}

int decompress_run(decompressor *self, http_buffer *in, bool last, http_buffer *out, ch_error *err)
{
    if (!in->length && !self->unfinished)
        return 0;
    step at = {(uint8_t *)in->data, (uint8_t *)http_buffer_reserve(out, HTTP_PIECE), in->length,
               HTTP_PIECE};
    bool sound = self->run(self, &at);
    self->started = true;
    if (!sound)
        return ch_fail(err, "the response's compressed body is damaged");
    http_buffer_consume(in, in->length - at.in_left);
    out->length += HTTP_PIECE - at.out_left;
    if (in->length || !at.out_left)
        return 1;
    return last && self->unfinished ? ch_fail(err, "the response's compressed body was cut short")
                                    : 0;
}

void decompress_free(decompressor *self)
{
    if (!self)
        return;
    (void)inflateEnd(&self->zlib);
    if (self->brotli)
        BrotliDecoderDestroyInstance(self->brotli);
    (void)ZSTD_freeDStream(self->zstd);
    free(self);
}
