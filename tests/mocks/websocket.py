"""The server's side of RFC 6455, as far as text messages need it."""

import base64
import hashlib

ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT, CLOSE, PING, PONG = 1, 8, 9, 10
FINAL = 0x80


def accept_key(key):
    return base64.b64encode(hashlib.sha1((key + ACCEPT_SUFFIX).encode()).digest()).decode()


def frame(opcode, payload):
    size = len(payload)
    if size < 126:
        length = bytes([size])
    elif size < 1 << 16:
        length = bytes([126]) + size.to_bytes(2, "big")
    else:
        length = bytes([127]) + size.to_bytes(8, "big")
    return bytes([FINAL | opcode]) + length + payload


def _read_frame(stream):
    """Returns (is final, opcode, payload); the end of the stream reads as CLOSE."""
    head = stream.read(2)
    if len(head) < 2:
        return True, CLOSE, b""
    size = head[1] & 0x7F
    if size >= 126:
        size = int.from_bytes(stream.read(2 if size == 126 else 8), "big")
    mask = (stream.read(4) * (size // 4 + 1))[:size]
    payload = int.from_bytes(stream.read(size), "big") ^ int.from_bytes(mask, "big")
    return bool(head[0] & FINAL), head[0] & 0x0F, payload.to_bytes(size, "big")


def messages(reader, writer):
    """Yields each whole message from the client, answering pings and the closing handshake."""
    message = b""
    while True:
        final, opcode, payload = _read_frame(reader)
        if opcode == CLOSE:
            writer.write(frame(CLOSE, payload))
            return
        if opcode == PING:
            writer.write(frame(PONG, payload))
        elif opcode != PONG:
            message += payload
            if final:
                yield message
                message = b""
