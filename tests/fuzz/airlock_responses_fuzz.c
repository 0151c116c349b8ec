/*
 * The search for secrets in responses. The first byte chooses how the rest is split, and a byte of
 * 0xff in it stands for the secret. No output may hold the secret, or depend on the splits.
 */
#include "common/http/stream.h"
#include "policer/airlock/proxy/decompress.h"
#include "policer/airlock/proxy/framed.h"

#define SECRET "gho_Real/Value"
#define AUTO_BUFFER CH_CLEANUP(http_buffer_free) http_buffer

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int redact_plain(CH_UNUSED framed_stream *stream, redactor *secrets, http_buffer *in,
                        http_buffer *out, CH_UNUSED ch_error *err)
{
    http_buffer_consume(in, redact_bytes(secrets, in->data, in->length, false, out));
    return 0;
}

static void feed(framed_function *redact, const http_buffer *input, size_t step, http_buffer *out)
{
    CH_CLEANUP(redact_free) redactor secrets = {0};
    framed_stream stream = {0};
    AUTO_BUFFER in = {0};
    redact_add_secret(&secrets, SECRET, "gho_0123456789abcdef");
    for (size_t at = 0; at < input->length; at += step) {
        http_buffer_add(&in, input->data + at,
                        input->length - at < step ? input->length - at : step);
        if (redact(&stream, &secrets, &in, out, &(ch_error){0}) < 0)
            break;
    }
    if (redact == redact_plain)
        (void)redact_bytes(&secrets, in.data, in.length, true, out);
    http_buffer_free(&stream.payload);
}

static void decompress_some(const char *encoding, const uint8_t *data, size_t size)
{
    AUTO_BUFFER in = {0}, out = {0};
    decompressor *self = decompress_new(encoding);
    http_buffer_add(&in, data, size);
    for (int i = 0; i < 16 && decompress_run(self, &in, true, &out, &(ch_error){0}) > 0; i++)
        http_buffer_consume(&out, out.length);
    decompress_free(self);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER input = {0}, whole = {0}, split = {0}, framed = {0};
    if (size < 2)
        return 0;
    for (size_t i = 1; i < size; i++)
        if (data[i] == 0xff)
            http_buffer_puts(&input, SECRET);
        else
            http_buffer_add(&input, data + i, 1);
    size_t step = data[0] % 32U + 1;
    feed(redact_plain, &input, input.length, &whole);
    feed(redact_plain, &input, step, &split);
    if (whole.length != split.length || memcmp(whole.data, split.data, whole.length) != 0 ||
        memmem(split.data, split.length, SECRET, strlen(SECRET)))
        abort();
    feed(framed_redact_grpc, &input, step, &framed);
    feed(framed_redact_websocket, &input, step, &framed);
    decompress_some(CH_LIST("gzip", "deflate", "br", "zstd")[data[0] / 64], data + 1, size - 1);
    return 0;
}
