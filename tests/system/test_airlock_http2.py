"""HTTP/2 through Airlock, with curl, h2load and gRPC, and with a client that floods it."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor

from airlock_support import (Shell, echo, peak_megabytes, proxy_of, rule, set_global_rules,
                             start_nginx, traffic)
from mocks import Response
from support.host import PROGRAM, need_module
from vm import NEEDS_HOST_PROGRAMS

grpc = need_module("grpc")

pytestmark = NEEDS_HOST_PROGRAMS

# h2load knows no proxy, so this leads a local port to the host in the first argument.
TUNNEL = r"""
import os, socket, subprocess, sys, threading
def copy(source, sink):
    while data := source.recv(1 << 16):
        sink.sendall(data)
def serve(listener):
    while True:
        client = listener.accept()[0]
        proxy = socket.create_connection(("127.0.0.1", os.environ["HTTPS_PROXY"].split(":")[-1]))
        proxy.sendall(f"CONNECT {sys.argv[1]}:443 HTTP/1.1\r\n\r\n".encode())
        proxy.recv(4096)
        for pair in (client, proxy), (proxy, client):
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=copy, args=pair, daemon=True).start()
listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=serve, args=(listener,), daemon=True).start()
subprocess.run(["h2load", f"--connect-to=127.0.0.1:{listener.getsockname()[1]}", *sys.argv[2:]])
"""


def test_each_side_negotiates_its_own_version_and_the_proxy_translates(box, network):
    folder = start_nginx(box, network, "two.test", http2=True, extra="""
        location /version { return 200 "$server_protocol $http_cookie"; }
        location /trailer { ssi on; ssi_types *; add_trailer X-Sum abc; return 200 "body"; }
        location /up/ { dav_methods PUT; create_full_put_path on; }""")
    one = network.origin(lambda request: Response(200, request.body or "one"), "one.test")
    set_global_rules(box, rule("two.test"), rule("one.test", "/open"))
    large = os.urandom(5 << 20)
    (box.write("large", "")).write_bytes(large)
    digest = hashlib.sha256(large).hexdigest()
    shell = Shell(box)
    for flag, version in ("--http2", "2"), ("--http1.1", "1.1"):
        curl = f"curl -sS {flag}"
        assert shell(f"{curl} -w ' %{{http_version}}' -b a=1 https://two.test/version") == (
            f"HTTP/2.0 a=1 {version}")
        assert shell(f"{curl} -w ' %{{http_version}}' https://one.test/open") == f"one {version}"
        assert "x-sum: abc" in shell(f"{curl} -D - https://two.test/trailer").lower()
        assert digest in shell(f"{curl} --data-binary @large https://one.test/open | sha256sum")
        # With a length, and from a pipe with none.
        for name, source in ("a", "large"), ("b", "- < large"):
            url = f"https://two.test/up/{version}{name}"
            assert shell(f"{curl} -f {url} -T {source}") == ""
            assert (folder / f"up/{version}{name}").read_bytes() == large
        assert digest in shell(f"{curl} {url} | sha256sum")
        assert f"content-length: {len(large)}" in shell(f"{curl} -I {url}").lower()
        assert shell.status(flag, "--data-binary", "@large", "https://one.test/closed") == 403
    assert {request.path for request in one.requests} == {"/open"}


def test_h2load_runs_clean_though_the_origin_keeps_ending_its_connections(box, network):
    start_nginx(box, network, "two.test", http2=True,
                extra='keepalive_requests 300; location / { return 200 "ok"; }')
    start_nginx(box, network, "one.test", extra='location / { return 200 "ok"; }')
    set_global_rules(box, rule("two.test"), rule("one.test"))
    box.write("body", "x" * 1000)
    shell = Shell(box)
    for case in "two.test", "two.test -d body", "two.test --h1", "one.test":
        host, *flags = case.split()
        report = shell.python(TUNNEL, host, "-n2000", "-c4", "-m16", *flags, f"https://{host}/")
        assert "2000 succeeded, 0 failed, 0 errored" in report and "2000 2xx" in report, report


GRPC_CLIENT = r"""
import grpc, os, queue
roots = grpc.ssl_channel_credentials(open(os.environ["SSL_CERT_FILE"], "rb").read())
for channel in grpc.secure_channel("rpc.test", roots), grpc.insecure_channel("rpc.test:8080"):
    outgoing = queue.Queue()
    call = channel.stream_stream("/demo.Chat/Talk")(iter(outgoing.get, None), timeout=60)
    # Each message is sent only after the answer to the one before.
    for message in b"one", b"two", b"x" * 3000000:
        outgoing.put(message)
        assert next(call) == message.upper()
    outgoing.put(None)
    print(list(call), call.code().name, dict(call.trailing_metadata())["count"])
    for method in "Delete", "Missing":
        try:
            channel.unary_unary(f"/demo.Chat/{method}")(b"", timeout=60)
        except grpc.RpcError as error:
            print(method, error.code().name, "a denied rule" in error.details())
"""


def test_grpc_streams_both_ways_with_one_method_allowed_and_another_denied(box, network):
    deleted = []

    def talk(messages, context):
        count = 0
        for count, message in enumerate(messages, 1):
            yield message.upper()
        context.set_trailing_metadata([("count", str(count))])

    server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("demo.Chat", {
        "Talk": grpc.stream_stream_rpc_method_handler(talk),
        "Delete": grpc.unary_unary_rpc_method_handler(lambda *_: deleted.append(1) or b"")})])
    address, pem = network.address(), network.ca.issue("rpc.test").read_bytes()
    box.resolve(address, "rpc.test")
    server.add_secure_port(f"{address}:443", grpc.ssl_server_credentials([(pem, pem)]))
    server.add_insecure_port(f"{address}:8080")
    set_global_rules(box, rule("rpc.test", "/demo.Chat/*", ports=[443, 8080], allow_insecure=True),
                     denied_rules=[{"host": "rpc.test", "paths": ["/demo.Chat/Delete"]}])
    shell = Shell(box)
    server.start()
    try:
        output = shell(f"/usr/bin/python3 {box.write('client.py', GRPC_CLIENT).name}")
    finally:
        server.stop(0).wait()
    assert output == "[] OK 3\nDelete PERMISSION_DENIED True\nMissing UNIMPLEMENTED False\n" * 2
    assert not deleted


RAW_CLIENT = r"""
import hpack, os, socket, ssl, struct
def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload
def connect():
    raw = socket.create_connection(("127.0.0.1", os.environ["HTTPS_PROXY"].split(":")[-1]), 60)
    raw.sendall(b"CONNECT site.test:443 HTTP/1.1\r\n\r\n")
    raw.recv(4096)
    context = ssl.create_default_context()
    context.set_alpn_protocols(["h2"])
    tls = context.wrap_socket(raw, server_hostname="site.test")
    tls.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0))
    return tls
def head(*more, method="GET", path="/open", host="site.test"):
    return hpack.Encoder().encode([(":method", method), (":scheme", "https"), (":path", path),
                                   (":authority", host), *more])
def answer(*frames):
    tls = connect()
    tls.sendall(b"".join(frames))
    reader = tls.makefile("rb")
    while header := reader.read(9):
        payload = reader.read(int.from_bytes(header[:3], "big"))
        if header[3] == 1:
            return hpack.Decoder().decode(payload)[0][1]
        if header[3] in (3, 7):
            break
    return "reset"
def ask(*more, **fields):
    return answer(frame(1, 5, 1, head(*more, **fields)))
def flood(first, repeated):
    tls = connect()
    try:
        tls.sendall(first)
        for start in range(1, 20000000, 2000):
            tls.sendall(b"".join(repeated(stream) for stream in range(start, start + 2000, 2)))
    except (ConnectionError, ssl.SSLError):
        return "closed"
"""
MALFORMED = r"""
print(ask(("cookie", "a=1"), ("cookie", "b=2"), ("x-http-method-override", "DELETE")))
print(ask(path="/closed"), ask(host="other.test"), ask(path="/open/../closed"))
print(ask(("host", "other.test")), ask(method="delete"), ask(*[("x", "y")] * 300),
      ask(method="A" * 9000))
print(ask(("x", "a\r\nb: c")), ask(("transfer-encoding", "chunked")), ask(path="/open HTTP/1.1"))
print(answer(frame(1, 4, 1, head(("content-length", "1"), method="POST")),
             frame(0, 1, 1, b"xGET /closed HTTP/1.1\r\nHost: site.test\r\n\r\n")))
"""
FLOODS = r"""
request = head(path="/closed")
print(flood(b"", lambda stream: frame(1, 5, stream, request) + frame(3, 0, stream, bytes(4))))
# A window update of nothing is an error, which makes the proxy reset the stream.
print(flood(b"", lambda stream: frame(1, 4, stream, request) + frame(8, 0, stream, bytes(4))))
print(flood(frame(1, 0, 1, request), lambda _: frame(9, 0, 1)))
print(flood(frame(1, 0, 1, request), lambda _: frame(9, 0, 1, b"\x00\x01x\x64" + b"y" * 100)))
print(flood(b"", lambda stream: frame(1, 4, stream, request)))
print(flood(b"", lambda _: frame(6, 0, 0, bytes(8))))
print(ask(("x", "y" * 3000), *[("x", "y" * 3000)] * 5000), ask())
"""


def test_each_stream_is_judged_and_a_flood_is_cut_off_in_bounded_memory(box, network):
    site = network.origin(echo, "site.test", "other.test")
    set_global_rules(box, rule("site.test", "/open"), rule("other.test"), enable_logging=True)
    shell = Shell(box)

    def run(script):
        return shell(f"/usr/bin/python3 {box.write('client.py', RAW_CLIENT + script).name}")

    *answers, odd, smuggled = run(MALFORMED).splitlines()
    assert answers == ["200", "403 403 403", "400 400 400 400"]
    assert re.fullmatch("reset reset (reset|400)", odd) and smuggled == "reset"
    assert [dict(request.headers) for request in site.requests] == [
        {"Host": "site.test", "Cookie": "a=1; b=2"}]
    assert [entry["action"] for entry in traffic(box)][:4] == ["ALLOW", "BLOCK", "BLOCK", "BLOCK"]

    assert run(FLOODS).split() == ["closed"] * 6 + ["reset", "200"]
    if "libasan" not in box.host("ldd", PROGRAM).stdout:
        assert peak_megabytes(proxy_of(box)) < 32
