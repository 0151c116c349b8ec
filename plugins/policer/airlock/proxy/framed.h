/*
 * Replaces secrets in gRPC, Connect and WebSocket streams. Both sides wait for whole messages
 * there, so nothing may be held back past a message's end, and each message must still have its
 * right length. Connect frames its messages as gRPC does.
 */
#ifndef AIRLOCK_FRAMED_H
#define AIRLOCK_FRAMED_H

#include "redact.h"

/* Start it as {0}. */
typedef struct framed_stream {
    uint64_t left; /* bytes left of the current gRPC message or WebSocket frame */
    /* WebSocket only. */
    /* Whether a frame's header has been read, and whether that frame is its message's last. */
    bool in_frame, final;
    uint8_t opcode;      /* for the next frame that is written */
    http_buffer payload; /* the message's bytes that have not been written yet */
} framed_stream;

/* Each takes what it can from `in`, and gives 0, or -1 for a stream that it cannot read. */
typedef int framed_function(framed_stream *stream, redactor *secrets, http_buffer *in,
                            http_buffer *out, ch_error *err);
framed_function framed_redact_grpc, framed_redact_websocket;

#endif
