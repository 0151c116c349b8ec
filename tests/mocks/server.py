"""An HTTP/1.1 server on a thread, which hands each request to a function and records it."""

import json
import sys
import threading
from dataclasses import dataclass, field, replace
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Callable, Iterable, Optional, Union

from . import websocket


@dataclass
class Request:
    method: str  # "WS" for a message on a WebSocket
    target: str  # as sent, with the query
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def host(self):
        return self.headers.get("Host", "").partition(":")[0].lower()

    @property
    def json(self):
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(self.body)
        except ValueError:
            return None

    @property
    def wants_websocket(self):
        return self.headers.get("Upgrade", "").lower() == "websocket"


@dataclass
class Response:
    """A body that is an iterable of bytes is sent chunked, each piece as it comes.

    With `on_message`, the connection becomes a WebSocket, and the texts that the function returns
    are the answer to each message.
    """

    status: int = 200
    body: Union[bytes, str, Iterable[bytes]] = b""
    headers: dict = field(default_factory=dict)
    on_message: Optional[Callable[[Request], Iterable[str]]] = None


def json_response(value, status=200, headers=None):
    return Response(status, json.dumps(value),
                    {"Content-Type": "application/json", **(headers or {})})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():  # trailers
            pass
        return b"".join(chunks)

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, response):
        body = response.body.encode() if isinstance(response.body, str) else response.body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        self._send_head(response.status, {**framing, **response.headers})
        if self.command == "HEAD":
            return
        if whole:
            self.wfile.write(body)
            return
        for piece in filter(None, body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def _serve_websocket(self, upgrade, on_message):
        self.close_connection = True
        self._send_head(101, {
            "Upgrade": "websocket", "Connection": "Upgrade",
            "Sec-WebSocket-Accept": websocket.accept_key(upgrade.headers["Sec-WebSocket-Key"])})
        for message in websocket.messages(self.rfile, self.wfile):
            request = replace(upgrade, method="WS", body=message)
            self.server.requests.append(request)
            for text in on_message(request):
                self.wfile.write(websocket.frame(websocket.TEXT, text.encode()))

    def _serve(self):
        request = Request(self.command, self.path, self.headers, self._read_body())
        self.server.requests.append(request)
        response = self.server.app(request) or json_response({"message": "Not Found"}, 404)
        if response.on_message:
            self._serve_websocket(request, response.on_message)
        else:
            self._send(response)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve


class Server(ThreadingHTTPServer):
    """Serves `app`, a function from a Request to a Response or None (404), until closed.

    `tls` is an ssl.SSLContext. `requests` lists all that arrived.
    """

    request_queue_size = 1024

    def __init__(self, app, address="127.0.0.1", port=0, tls=None, name=None):
        super().__init__((address, port), _Handler)
        self.app, self.tls, self.requests = app, tls, []
        self.address, self.port = self.server_address
        self.name = name or self.address
        suffix = "" if self.port == (443 if tls else 80) else f":{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.name}{suffix}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's would look the address up in DNS

    def finish_request(self, request, client_address):
        # The handshake belongs on the connection's thread, where a slow one holds nobody up.
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request as stream:
            super().finish_request(stream, client_address)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # clients hang up all the time
            super().handle_error(request, client_address)

    def close(self):
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.close()
