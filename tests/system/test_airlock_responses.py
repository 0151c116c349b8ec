"""A secret that its host echoes comes back as the placeholder."""

import base64
import gzip
import hashlib
import json
import os
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from airlock_support import Shell, rule, set_global_rules, start_nginx, traffic
from mocks import Response
from support.host import need_module
from vm import NEEDS_HOST_PROGRAMS

brotli = need_module("brotli")
grpc = need_module("grpc")
zstandard = need_module("zstandard")

TOKEN = "gho_" + "Real0Token" * 3 + "abcdef"
ODD = 'p@ss/w"rd+1'
COMPRESSORS = {
    "identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress,
    "zstd": zstandard.compress, "DEFLATE": lambda data: zlib.compress(data)[2:-4],
    "x-gzip": lambda data: gzip.compress(data[:20]) + gzip.compress(data[20:])}


def start(box, **settings):
    set_global_rules(box, rule("*.test", ports=[443, 8443]), **settings)
    box.write(box.config / "config.ini",
              "[secret TOKEN]\nhost = echo.test\n[secret ODD]\nhost = odd.test\n")
    shell = Shell(box, env={"TOKEN": TOKEN, "ODD": ODD})
    return shell, *shell("echo $TOKEN $ODD").split()


def test_an_echoed_secret_never_arrives_however_it_is_split_or_compressed(box, network):
    def app(request):
        given = request.headers.get("Authorization", "")
        _, shape, encoding = request.path.split("/")
        body = COMPRESSORS.get(encoding, gzip.compress)(f"<{given}|{given}".encode())
        headers = {"X-Echo": given, "Content-Encoding": encoding}
        if shape == "escaped":
            body = f"{json.dumps(given)} {quote(given, safe='')}"
        elif shape == "large":
            body = COMPRESSORS[encoding]((bytes(65500) + given.encode()) * 400)
        elif shape == "connect":
            headers = {"Connect-Content-Encoding": encoding,
                       "X-Offered": request.headers.get("Connect-Accept-Encoding", "")}
        elif shape == "messages":
            headers = {"Content-Type": "application/connect+json"}
            body = b"".join(bytes([flags, 0, 0, 0, len(given)]) + given.encode()
                            for flags in (0, 2))
        elif shape == "part":
            return Response(206, given[:20], {"Content-Range": "bytes 0-19/99"})
        elif shape == "cut":
            body = body[:-6]
        elif shape == "bytes":
            body = [body[at:at + 1] for at in range(len(body))]
        return Response(200, body, headers)

    network.origin(app, "echo.test", "odd.test")
    shell, placeholder, odd = start(box)
    for flag in "--http1.1", "--http2":
        for host, shown in ("echo.test", placeholder), ("odd.test", odd):
            curl = f"curl -sS {flag} -H 'Authorization: Bearer {shown}' https://{host}"
            for shape in "whole", "bytes":
                encodings = "{" + ",".join(COMPRESSORS) + "}"
                assert shell(f"{curl}/{shape}/'{encodings}' --compressed -w '%header{{x-echo}}\\n'"
                             ).splitlines() == [f"<Bearer {shown}|Bearer {shown}Bearer {shown}"] * 7
            assert shell(f"{curl}/escaped/identity") == f'"Bearer {shown}" Bearer%20{shown}'
        large = hashlib.sha256((bytes(65500) + f"Bearer {odd}".encode()) * 400).hexdigest()
        for encoding in "identity", "gzip", "zstd":
            assert large in shell(f"{curl}/large/{encoding} | sha256sum")
        for unknown in "compress", "gzip,gzip":
            assert "cannot be searched" in shell(f"{curl}/whole/{unknown}")
        assert "curl: (" in shell(f"{curl}/cut/gzip")
        assert "cannot be searched" in shell(f"{curl}/connect/gzip")
        assert shell(f"{curl}/connect/identity -H 'Connect-Accept-Encoding: gzip' -o /dev/null "
                     "-w '%header{x-offered}'") == "identity"
        assert shell(f"{curl}/messages/identity") == "".join(
            f"{flags}\0\0\0{chr(len(ODD) + 7)}Bearer {odd[:len(ODD)]}" for flags in "\0\2")
        assert "cannot give that range" in shell(f"{curl}/part/identity")

    basic = base64.b64encode(f"me:{placeholder}".encode()).decode()
    assert shell.curl("-u", f"me:{placeholder}", "https://echo.test/bytes/gzip") == (
        200, f"<Basic {basic}|Basic {basic}")


def test_the_compressed_size_of_an_echo_is_not_shown(box, network):
    """It would tell how much of the secret a guess in the same body has right."""
    text = f"{TOKEN} {'guess' * 100}"
    site = network.origin(lambda _: Response(200, gzip.compress(text.encode()),
                                             {"Content-Encoding": "gzip"}), "echo.test")
    shell, placeholder, _ = start(box, enable_logging=True)
    assert shell.curl("-H", "Accept-Encoding: br, gzip, zstd", "https://echo.test") == (
        200, text.replace(TOKEN, placeholder))
    assert site.requests[0].headers["Accept-Encoding"] == "gzip"
    for flag in "--http1.1", "--http2":
        status, head = shell.curl("--head", flag, "https://echo.test")
        assert status == 200 and "content-length" not in head.lower()
    assert traffic(box)[0]["bytes_received"] == len(text)


@NEEDS_HOST_PROGRAMS
def test_ranges_work_and_do_not_give_a_secret_away_in_pieces(box, network):
    folder = start_nginx(box, network, "echo.test", http2=True, extra="""
        location /trailer { ssi on; ssi_types *; add_trailer X-Echo $http_authorization;
                            return 200 "body"; }""")
    text = os.urandom(50).hex() + "{}" + os.urandom(50).hex()
    box.write(folder / "log", text.format(TOKEN))
    shell, placeholder, _ = start(box)
    shown = text.format(placeholder)
    ranges = {f"{at}-{at + 14}": shown[at:at + 15] for at in range(0, 240, 15)}
    ranges |= {"120-": shown[120:], "-115": shown[-115:], "-999": shown, "230-999": shown[230:]}
    assert {part: shell.curl("-r", part, "https://echo.test/log") for part in ranges} == {
        part: (206, expected) for part, expected in ranges.items()}
    assert "content-range: bytes 110-119/240" in shell("curl -sI -r 110-119 https://echo.test/log")
    assert shell.curl("-H", "x-ms-range: bytes=110-119", "https://echo.test/log") == (
        206, shown[110:120])
    assert shell.status("-r", "240-", "https://echo.test/log") == 416
    assert shell.curl("-r", "100-110,111-150", "https://echo.test/log") == (200, shown)
    assert "content-length: 240" in shell("curl -si https://echo.test/log")
    assert f"x-echo: Bearer {placeholder}" in shell(
        'curl -s -D - -H "Authorization: Bearer $TOKEN" https://echo.test/trailer')


STREAMS = r"""
import grpc, os, queue, socket, ssl
token = os.environ["TOKEN"]
raw = socket.create_connection(("127.0.0.1", os.environ["HTTPS_PROXY"].split(":")[-1]), 60)
raw.sendall(b"CONNECT echo.test:8443 HTTP/1.1\r\n\r\n")
raw.recv(4096)
tls = ssl.create_default_context().wrap_socket(raw, server_hostname="echo.test")
tls.sendall(f"GET / HTTP/1.1\r\nHost: echo.test:8443\r\nAuthorization: {token}\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\n"
            "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n".encode())
print(tls.makefile("rb").read().partition(b"\r\n\r\n")[2])

roots = grpc.ssl_channel_credentials(open(os.environ["SSL_CERT_FILE"], "rb").read())
outgoing = queue.Queue()
call = grpc.secure_channel("echo.test", roots).stream_stream("/demo.Echo/Talk")(
    iter(outgoing.get, None), metadata=[("authorization", token)], timeout=60)
for _ in range(2):
    outgoing.put(b"")
    print(next(call).decode())
outgoing.put(None)
print(list(call), dict(call.trailing_metadata())["echo"])
"""


@NEEDS_HOST_PROGRAMS
def test_websocket_and_grpc_messages_are_searched_and_not_held_up(box, network):
    address, heads = network.address(), []
    box.resolve(address, "echo.test")

    def serve_websocket(listener):
        with network.ca.context("echo.test").wrap_socket(listener.accept()[0], True) as tls:
            heads.append(tls.recv(4096))
            secret = TOKEN.encode()
            tls.sendall(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                        b"\x01\x0a%b\x89\x28%b\x80\x1e%b" % (secret[:10], secret, secret[10:]))

    def talk(messages, context):
        given = dict(context.invocation_metadata())["authorization"]
        context.set_trailing_metadata([("echo", given)])
        for _ in messages:
            yield f"{given} gho_".encode()

    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(
        "demo.Echo", {"Talk": grpc.stream_stream_rpc_method_handler(talk)})])
    pem = network.ca.issue("echo.test").read_bytes()
    server.add_secure_port(f"{address}:443", grpc.ssl_server_credentials([(pem, pem)]))
    listener = network.enter_context(socket.create_server((address, 8443)))
    threading.Thread(target=serve_websocket, args=(listener,), daemon=True).start()
    shell, placeholder, _ = start(box)
    server.start()
    try:
        lines = shell(f"/usr/bin/python3 {box.write('client.py', STREAMS).name}").splitlines()
    finally:
        server.stop(0).wait()
    shown = placeholder.encode()
    assert lines == [str(b"\x89\x28%b\x81\x28%b" % (shown, shown)),
                     *[f"{placeholder} gho_"] * 2, f"[] {placeholder}"]
    assert TOKEN.encode() in heads[0] and b"deflate" not in heads[0]
