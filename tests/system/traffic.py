"""A server and clients for connections through gates. It runs on the host and in sandboxes.

    traffic.py serve PORT [ADDRESS]      traffic.py CLIENT PORT [MEBIBYTES]
"""

import hashlib
import random
import socket
import socketserver
import sys
import threading
from contextlib import suppress

BLOCK = random.Random(1).randbytes(1 << 20)


class Handler(socketserver.StreamRequestHandler):
    """The first line says what to do."""

    def handle(self):
        order, *words = self.rfile.readline().decode().split() or ["nothing"]
        if order == "digest":  # answers only after the client's half-close
            self.wfile.write(hashlib.file_digest(self.rfile, "sha256").digest())
        elif order == "send":
            with suppress(ConnectionError):
                for _ in range(int(words[0])):
                    self.wfile.write(BLOCK)
        elif order == "count":
            self.server.counts.append(len(self.rfile.read()))
        elif order == "echo":
            self.wfile.write(self.rfile.readline())
        elif order == "stall":
            self.server.closed.wait()


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    block_on_close = False
    request_queue_size = 1024

    def __init__(self, port=0, address="127.0.0.1"):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.counts, self.closed = [], threading.Event()
        super().__init__((address, port), Handler)
        self.port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


def call(port, order):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(f"{order}\n".encode())
    return connection


def upload(port, mebibytes):
    with call(port, "digest") as connection:
        for _ in range(mebibytes):
            connection.sendall(BLOCK)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == hashlib.sha256(BLOCK * mebibytes).digest()


def download(port, mebibytes):
    with call(port, f"send {mebibytes}") as connection:
        buffer, total = bytearray(1 << 20), 0
        while count := connection.recv_into(buffer):
            total += count
        assert total == mebibytes << 20


def leave(port, mebibytes):
    """Writes, and waits for nothing."""
    call(port, "count").sendall(BLOCK * mebibytes)


def stall(port):
    """Returns two connections that are stuck, one each way. With no back-pressure it fails."""
    unread, unheard = call(port, "send 100000"), call(port, "stall")
    unheard.settimeout(0.3)
    with suppress(TimeoutError):
        for _ in range(256):
            unheard.sendall(BLOCK)
        raise AssertionError("256 MiB were taken, though nobody reads them")
    return unread, unheard


def exercise(port):
    """Beside stalled connections: many at once, and bulk each way with a half-close."""
    unread, unheard = stall(port)
    crowd = [call(port, f"echo\n{number}") for number in range(200)]
    assert [int(member.makefile().read()) for member in crowd] == list(range(200))
    upload(port, 16)
    download(port, 16)
    assert unread.makefile("rb").read(16 << 20) == BLOCK * 16
    unheard.close()


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        server = Server(int(sys.argv[2]), *sys.argv[3:])
        print("serving", flush=True)
        server.serve_forever()
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
