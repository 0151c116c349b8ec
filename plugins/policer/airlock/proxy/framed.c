#include "framed.h"

#include "common/http/stream.h"

enum {
    GRPC_PREFIX = 5,          /* a byte of flags, and the length */
    GRPC_WEB_TRAILERS = 0x80, /* these two are the only flags besides "compressed" */
    CONNECT_END_STREAM = 0x02,
    /* Bits and values in the first two bytes of a WebSocket frame; see RFC 6455, section 5.2. */
    WS_FINAL = 0x80,
    WS_RESERVED = 0x70,
    WS_OPCODE = 0x0f,
    WS_CONTROL = 0x08,
    WS_MASKED = 0x80,
    WS_LENGTH_IN_2 = 126,
    WS_LENGTH_IN_8 = 127,
};

static uint64_t read_number(const char *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

static size_t available(const framed_stream *stream, const http_buffer *in)
{
    return stream->left < in->length ? (size_t)stream->left : in->length;
}

int framed_redact_grpc(framed_stream *stream, redactor *secrets, http_buffer *in, http_buffer *out,
                       ch_error *err)
{
    secrets->keep_length = true;
    while (stream->left ? in->length > 0 : in->length >= GRPC_PREFIX) {
        if (!stream->left) {
            if ((uint8_t)*in->data & ~(GRPC_WEB_TRAILERS | CONNECT_END_STREAM))
                return ch_fail(err, "a gRPC message from a secret's host is compressed, so it "
                                    "cannot be searched; turn the client's compression off");
            stream->left = read_number(in->data + 1, GRPC_PREFIX - 1);
            http_buffer_add(out, in->data, GRPC_PREFIX);
            http_buffer_consume(in, GRPC_PREFIX);
        }
        size_t length = available(stream, in);
        size_t used = redact_bytes(secrets, in->data, length, length == stream->left, out);
        http_buffer_consume(in, used);
        stream->left -= used;
        if (stream->left)
            break;
    }
    return 0;
}

static void write_frame(uint8_t first, const http_buffer *payload, http_buffer *out)
{
    uint64_t length = payload->length;
    uint8_t header[10] = {first, (uint8_t)length};
    size_t size = 0;
    if (length >= WS_LENGTH_IN_2) {
        size = length > UINT16_MAX ? 8 : 2;
        header[1] = size == 8 ? WS_LENGTH_IN_8 : WS_LENGTH_IN_2;
    }
    for (size_t i = 0; i < size; i++)
        header[2 + i] = (uint8_t)(length >> (8 * (size - 1 - i)));
    http_buffer_add(out, header, 2 + size);
    http_buffer_add(out, payload->data, payload->length);
}

/* A control frame is short, and may come between the fragments of a message. */
static void pass_control_frame(redactor *secrets, http_buffer *in, size_t length, http_buffer *out)
{
    http_buffer_add(out, in->data, 2);
    secrets->keep_length = true;
    (void)redact_bytes(secrets, in->data + 2, length, true, out);
    secrets->keep_length = false;
    http_buffer_consume(in, 2 + length);
}

/* Gives 1 if it has taken a header or a control frame, or 0 if it needs more bytes. */
static int start_frame(framed_stream *stream, redactor *secrets, http_buffer *in, http_buffer *out,
                       ch_error *err)
{
    if (in->length < 2)
        return 0;
    uint8_t first = (uint8_t)in->data[0], second = (uint8_t)in->data[1];
    if ((first & WS_RESERVED) || (second & WS_MASKED) ||
        ((first & WS_CONTROL) && second >= WS_LENGTH_IN_2))
        return ch_fail(err, "a WebSocket frame from a secret's host is compressed or malformed");
    size_t size = second == WS_LENGTH_IN_8 ? 8 : second == WS_LENGTH_IN_2 ? 2 : 0;
    if (in->length < 2 + ((first & WS_CONTROL) ? second : size))
        return 0;
    if (first & WS_CONTROL) {
        pass_control_frame(secrets, in, second, out);
        return 1;
    }
    stream->in_frame = true;
    stream->left = size ? read_number(in->data + 2, size) : second;
    stream->final = first & WS_FINAL;
    if (first & WS_OPCODE)
        stream->opcode = first & WS_OPCODE;
    http_buffer_consume(in, 2 + size);
    return 1;
}

/* A short message is written as one frame, and a long one in fragments of our own. */
static void write_message_part(framed_stream *stream, redactor *secrets, bool end, http_buffer *out)
{
    CH_CLEANUP(http_buffer_free) http_buffer part = {0};
    http_buffer *payload = &stream->payload;
    http_buffer_consume(payload, redact_bytes(secrets, payload->data, payload->length, end, &part));
    write_frame((uint8_t)((end ? WS_FINAL : 0) | stream->opcode), &part, out);
    stream->opcode = 0;
    if (end)
        http_buffer_free(payload);
}

int framed_redact_websocket(framed_stream *stream, redactor *secrets, http_buffer *in,
                            http_buffer *out, ch_error *err)
{
    for (;;) {
        if (!stream->in_frame) {
            int status = start_frame(stream, secrets, in, out, err);
            if (status <= 0)
                return status;
            continue;
        }
        size_t length = available(stream, in);
        http_buffer_add(&stream->payload, in->data, length);
        http_buffer_consume(in, length);
        stream->left -= length;
        bool end = !stream->left && stream->final;
        if (end || stream->payload.length >= HTTP_PIECE)
            write_message_part(stream, secrets, end, out);
        if (stream->left)
            return 0;
        stream->in_frame = false;
    }
}
