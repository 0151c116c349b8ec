"""Airlock's verdicts and guards, with real clients against origins that the test starts."""

import os
import signal
import socket
import struct
import threading

import pytest

from airlock_support import (NETWORK_FILE, Shell, echo, proxy_of, rule, rules, set_global_rules,
                             traffic)
from mocks import CertificateAuthority, Response
from support import wait_until
from support.host import PROGRAM

# For each pair of arguments, a tunnel to site.test: the name for its handshake, and what to send,
# with Python's escapes. Prints the statuses of its answers on a line.
RAW = r"""
import os, re, socket, ssl, sys
proxy = "127.0.0.1", int(os.environ["HTTPS_PROXY"].rpartition(":")[2])
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.load_verify_locations(os.environ["SSL_CERT_FILE"])
context.check_hostname = False
for name, text in zip(sys.argv[1::2], sys.argv[2::2]):
    raw = socket.create_connection(proxy)
    raw.sendall(b"CONNECT site.test:443 HTTP/1.1\r\nHost: site.test:443\r\n\r\n")
    assert raw.recv(4096).startswith(b"HTTP/1.1 200")
    with context.wrap_socket(raw, server_hostname=name) as tls:
        tls.sendall(text.encode().decode("unicode_escape").encode("latin-1"))
        print(*re.findall(r"HTTP/1.1 (\d+)", tls.makefile().read()))
"""


def raw(shell, *texts, name="site.test"):
    pairs = [word for text in texts for word in (name, text.replace("\n", r"\r\n"))]
    return shell.python(RAW, *pairs).splitlines()


def targets(server):
    return [request.target for request in server.requests]


def test_the_only_way_out_is_an_allowed_request(box, network, runtime):
    allowed, other = network.origin(echo), network.origin(echo)
    set_global_rules(box, rule(allowed.name, "/open/*"))
    shell = Shell(box)
    assert shell.curl(f"{allowed.url}/open/a?b") == (200, '{"target": "/open/a?b", "length": 0}')
    assert shell.status(f"{allowed.url}/closed") == 403
    status, body = shell.curl(f"{other.url}/x")
    assert status == 403
    assert f"--allow-host {other.name}" in body and '"allowed_paths":["/x"]' in body
    assert shell.status("--noproxy", "*", "-k", f"https://{other.address}/") == 0
    assert shell.status(f"{other.url}/x") == 403

    summary = shell.close().stderr
    assert summary.count(f"{other.name} (GET /x)") == 1 and "/closed" in summary
    assert targets(allowed) == ["/open/a?b"] and not other.requests


def test_rules_choose_by_host_port_scheme_method_and_path(box, network):
    site = network.origin(echo, "a.example.test", "b.c.example.test", "example.test",
                          "notexample.test", "no.example.test")
    plain = network.origin(echo, "plain.test", "strict.test", tls=False)
    odd = network.origin(echo, "odd.test", "even.test", port=8443)
    set_global_rules(
        box, rule("*.Example.Test."), rule("plain.test", allow_insecure=True), rule("strict.test"),
        rule("odd.test", "/one", "/many/*", "/users/*/keys", ports=[8443], methods=["get", "PUT"]),
        rule("even.test"), {"host": "notexample.test"},
        denied_rules=[{"host": "no.example.test"},
                      {"host": "a.example.test", "paths": ["/admin/*"], "methods": ["POST"]}])
    expected = {
        "GET https://a.example.test/": 200, "GET https://A.EXAMPLE.test./": 200,
        "GET https://b.c.example.test/": 200, "GET https://example.test/": 403,
        "GET https://notexample.test/": 403, "GET https://no.example.test/": 403,
        "GET https://a.example.test/admin/x": 200, "POST https://a.example.test/admin/x": 403,
        "POST https://a.example.test/ADMIN": 403, "POST https://a.example.test/other": 200,
        "GET http://plain.test/": 200, "GET http://strict.test/": 403,
        "GET https://odd.test:8443/one?x": 200, "GET https://odd.test:8443/one/more": 403,
        "PUT https://odd.test:8443/many/a/b": 200, "POST https://odd.test:8443/many/a": 403,
        "GET https://odd.test:8443/users/me/keys": 200, "GET https://odd.test/one": 403,
        "GET https://odd.test:8443/users/a/b/keys": 403, "GET https://even.test:8443/": 403,
    }
    shell = Shell(box)
    assert {case: shell.status("-X", *case.split()) for case in expected} == expected
    assert shell.status("--proxytunnel", "http://plain.test/") == 200
    assert shell.status("--proxytunnel", "http://strict.test/") == 403
    assert len(site.requests + plain.requests + odd.requests) == [*expected.values()].count(200) + 1


def test_a_path_is_judged_as_the_server_will_read_it(box, network):
    site = network.origin(echo, "narrow.test", "wide.test", "guarded.test")
    set_global_rules(box, rule("narrow.test", "/open/*"), rule("wide.test"), rule("guarded.test"),
                     denied_rules=[{"host": "guarded.test", "paths": ["/a/keys"]}])
    shell = Shell(box)
    for path in ("/open/../x", "/open/%2e%2E/x", "/open/..%2Fx", "/open/..%5Cx", "/open/..;/x",
                 "/open/%252e%252e/x", "/open%2Fx", "/open/%00", "/open/%zz"):
        assert shell.status(f"https://narrow.test{path}") == 403, path
    for path in "/a/%6Beys", "//a//keys/", "/a%2Fkeys", "/a;v=1/keys", "/b/../a/./keys":
        assert shell.status(f"https://guarded.test{path}") == 403, path
    assert not site.requests

    assert shell.status("https://narrow.test/x/../open/%7Ea") == 200
    assert shell.status("https://wide.test/@scope%2Fname") == 200
    assert shell.status("https://wide.test/@scope%2fname") == 200
    assert targets(site) == ["/open/~a", "/@scope%2Fname", "/@scope%2fname"]


def test_every_request_of_a_connection_is_judged_and_written_afresh(box, network):
    site = network.origin(echo, "site.test", "other.test")
    set_global_rules(box, rule("site.test", "/open*"), rule("other.test"))
    shell = Shell(box)
    answers = raw(shell,
                  "GET /open1 HTTP/1.1\nHost: site.test\nX-HTTP-Method-Override: DELETE\n"
                  "x_http_method_override: DELETE\nTransfer_Encoding: chunked\n"
                  "Connection: Upgrade\nUpgrade: h2c\nX-Kept: yes\nX-Empty:\n\n"
                  "GET /closed HTTP/1.1\nHost: site.test\n\n"
                  "POST /open2 HTTP/1.1\nHost: site.test\nTransfer-Encoding: chunked\n"
                  "Connection: close\n\n2;ext=1\nab\n1\nc\n0\nTrailing: x\n\n")
    assert answers == ["200 403 200"]
    first, second = site.requests
    assert dict(first.headers) == {"Host": "site.test", "X-Kept": "yes", "X-Empty": ""}
    assert second.body == b"abc"

    last = "Connection: close\n\n"
    assert raw(shell, f"GET /open HTTP/1.1\nHost: other.test\n{last}",
               f"GET /open HTTP/1.1\nHost: site.test:444\n{last}",
               f"GET /open HTTP/1.1\n{last}",
               f"GET https://other.test/ HTTP/1.1\nHost: other.test\n{last}",
               "CONNECT other.test:443 HTTP/1.1\nHost: other.test:443\n\n") == ["403"] * 5
    assert raw(shell, f"GET /open HTTP/1.1\nHost: site.test\n{last}", name="other.test") == ["403"]
    unclear = ["Content-Length: 5\nTransfer-Encoding: chunked", "Content-Length: +5",
               "Content-Length: 5\nContent-Length: 5", "Transfer-Encoding: gzip, chunked",
               "Transfer-Encoding : chunked", "X: a\n b", r"X: a\nY: b", r"X: a\x00b",
               "Host: other.test", "X: " + "a" * 70000, "X: a\n" * 300 + "X: a"]
    assert raw(shell, *(f"POST /open HTTP/1.1\nHost: site.test\n{headers}\n\n0\n\n"
                        for headers in unclear)) == ["400"] * len(unclear)
    assert len(site.requests) == 2


@pytest.mark.parametrize("mode", ["enforce", "monitor"])
def test_this_machine_is_reached_only_by_a_rule_that_names_its_address(box, network, mode):
    public = network.origin(echo, tls=False)
    unnamed, named = network.serve(echo), network.serve(echo)
    box.resolve("127.0.0.1", "rebound.test", "alias.test")
    ports = [80, unnamed.port, named.port]
    set_global_rules(box, rule("*", ports=ports, allow_insecure=True),
                     rule("rebound.test", ports=ports, allow_insecure=True),
                     rule("127.0.0.1", ports=[named.port], allow_insecure=True), mode=mode)
    shell = Shell(box)
    assert shell.status(public.url) == 200
    for host in "127.0.0.1", "localhost", "rebound.test", "[::ffff:127.0.0.1]":
        status, body = shell.curl("--noproxy", "", f"http://{host}:{unnamed.port}/")
        assert status == 403 and "names the address" in body, host
    assert shell.status(f"http://alias.test:{named.port}/") == 403
    assert shell.status("--noproxy", "", named.url) == 200
    assert not unnamed.requests and len(named.requests) == 1


def test_an_origin_must_show_a_valid_certificate_for_its_name(box, network):
    stranger = CertificateAuthority(box.root / "stranger")
    bad = [network.origin(echo, "unknown.test", tls=stranger.context("unknown.test")),
           network.origin(echo, "expired.test", tls=network.ca.context("expired.test", days=-1)),
           network.origin(echo, "misnamed.test", tls=network.ca.context("else.test"))]
    good = network.origin(echo)
    set_global_rules(box, mode="monitor")
    shell = Shell(box)
    for origin in bad:
        status, body = shell.curl("-k", origin.url)
        assert status == 502 and "certificate is not trusted" in body and not origin.requests
    assert shell.status(good.url) == shell.status(f"https://{good.address}/") == 200


def test_a_tunnel_shows_the_origins_own_certificate_and_only_for_its_name(box, network):
    site = network.origin(echo, "pinned.test", "neighbour.test", "read.test")
    set_global_rules(box, {"host": "pinned.test", "tunnel": True}, rule("read.test"),
                     enable_logging=True)
    shell = Shell(box)
    assert "test CA" in shell.curl("-v", "https://pinned.test/any")[1]
    assert "Airlock" in shell.curl("-v", "https://read.test/")[1]
    assert shell.status("--connect-to", "::pinned.test:", "https://neighbour.test/") == 0
    shell.close()
    assert targets(site) == ["/any", "/"]
    assert sorted(entry["action"] for entry in traffic(box) if entry["method"] == "CONNECT") == [
        "ALLOW", "BLOCK"]


def test_the_log_has_each_verdict_and_no_query_and_stays_bounded(box, network):
    site = network.origin(lambda _: Response(201, "hello"))
    set_global_rules(box, rule(site.name, "/open"), enable_logging=True)
    log = box.write(".copilot_here/logs/traffic.jsonl", '{"old": "%s"}\n' % ("x" * 1012) * 8192)
    box.sh(f"curl -s -d abc '{site.url}/open?key=hush' {site.url}/closed")
    allowed, blocked = traffic(box)[-2:]
    assert allowed.pop("ts") and allowed == {
        "action": "ALLOW", "host": site.name, "path": "/open", "method": "POST", "mode": "enforce",
        "reason": "a rule allows it", "scheme": "https", "port": 443, "status": 201,
        "bytes_sent": 3, "bytes_received": 5}
    assert (blocked["action"], blocked["status"]) == ("BLOCK", 403) and "path" in blocked["reason"]
    assert "hush" not in log.read_text() and log.stat().st_size < 3 << 20
    assert box.read(".copilot_here/logs/.gitignore") == "*\n"

    log.unlink()
    log.symlink_to(victim := box.write(box.home / ".profile", "mine\n"))
    assert "traffic.jsonl" in box.sh("true", status=125).stderr
    assert victim.read_text() == "mine\n"


def test_the_proxy_is_confined_and_its_death_leaves_no_network(box, network):
    site = network.origin(echo)
    set_global_rules(box, rule(site.name))
    shell = Shell(box)
    assert shell.status(site.url) == 200
    assert "PRIVATE KEY" not in shell("cat /run/copilot_here/airlock/ca.pem")
    proxy = proxy_of(box)
    assert "Seccomp:\t2" in (proxy / "status").read_text()

    os.kill(int(proxy.name), signal.SIGKILL)
    wait_until(lambda: "the sandbox has no network" in shell.process.stderr)
    assert shell.status(site.url) == shell.status("--noproxy", "*", site.url) == 0
    shell.close()


CROWD = r"""
import os, resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
proxy = ("127.0.0.1", int(os.environ["HTTP_PROXY"].rpartition(":")[2]))
def ask(path):
    client = socket.create_connection(proxy)
    client.sendall(f"GET http://crowd.test{path} HTTP/1.1\r\nHost: crowd.test\r\n".encode())
    return client
slow = [ask("/endless") for _ in range(5)]
for client in slow:
    client.sendall(b"\r\n")
    assert client.recv(12) == b"HTTP/1.1 200"
crowd = [ask("/") for _ in range(1000)]
for client in crowd:
    client.sendall(b"\r\n")
print(sum(client.recv(12) == b"HTTP/1.1 200" for client in crowd))
"""


def test_a_thousand_connections_and_stalled_readers_leave_it_serving(box, network):
    produced = []

    def endless():
        while len(produced) < 10000:
            produced.append(1)
            yield bytes(1 << 16)

    site = network.origin(lambda request: Response(200, endless() if request.path != "/" else "ok"),
                          "crowd.test", tls=False)
    set_global_rules(box, rule(site.name, allow_insecure=True))
    shell = Shell(box)
    assert shell.python(CROWD) == "1000\n"
    # Only the kernel's buffers were filled, some megabytes for each reader.
    assert len(produced) < 2500
    assert shell.status(site.url) == 200


def test_under_a_low_file_limit_idle_connections_make_room(box, network):
    site = network.origin(echo, "crowd.test", tls=False)
    set_global_rules(box, rule(site.name, allow_insecure=True))
    script = ("import os, socket, urllib.request\n"
              "proxy = '127.0.0.1', os.environ['HTTP_PROXY'].split(':')[-1]\n"
              "idle = [socket.create_connection(proxy, 60) for _ in range(60)]\n"
              f"print(urllib.request.urlopen('{site.url}', timeout=60).status, idle[0].recv(1))")
    result = box.host("prlimit", "--nofile=256", PROGRAM, *box.flags, "--exec", "python3", "-c",
                      script)
    assert result.stdout == "200 b''\n"


def test_a_body_with_no_length_that_is_reset_is_a_failure_for_the_client(box, network):
    address, delivered = network.address(), box.project / "body"
    box.resolve(address, "reset.test")
    listener = network.enter_context(socket.create_server((address, 80)))
    cases = [(flags, path) for flags in ("--http1.1", "--http1.0") for path in ("whole", "reset")]

    def serve():
        for _, path in cases:
            with listener.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\npart")
                wait_until(lambda: delivered.exists() and delivered.read_text() == "part")
                delivered.unlink()
                if path == "reset":
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    threading.Thread(target=serve, daemon=True).start()
    set_global_rules(box, rule("reset.test", allow_insecure=True))
    shell = Shell(box)
    for flags, path in cases:
        status = shell(f"curl -sN {flags} -o body http://reset.test/{path}; echo $?")
        assert (status == "0\n") == (path == "whole"), flags


def test_two_runs_that_trim_one_log_keep_whole_lines_each_once(box):
    set_global_rules(box, enable_logging=True)
    box.write(".copilot_here/logs/traffic.jsonl", '{"path": "%s"}\n' % ("x" * 1011) * 7700)
    shells = Shell(box), Shell(box)
    for number, shell in enumerate(shells):
        shell.process.send(f"curl -s 'http://a.test/{number}/[1-500]/{'y' * 1000}' >/dev/null\n")
    for shell in shells:
        shell.close()
    paths = [entry["path"] for entry in traffic(box) if "host" in entry]
    assert len(paths) == len(set(paths)) == 1000 and len(traffic(box)) < 4000


def test_a_tunnel_gets_the_hosts_roots_from_its_folder_where_it_has_no_bundle(box, network):
    site = network.origin(echo)
    folder = box.folder(box.root / "roots")
    box.write(folder / "root.pem", network.ca.pem.read_text())
    box.host("openssl", "rehash", folder)
    for name in "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE":
        del box.env[name]
    # The host's own bundle and folder, as OpenSSL finds them with no variable set.
    openssl = box.folder(box.root / "openssl")
    folder.rename(openssl / "certs")
    box.bind(openssl, box.host("openssl", "version", "-d").stdout.split('"')[1])
    set_global_rules(box, {"host": site.name, "tunnel": True})
    assert Shell(box).status(site.url) == 200


def test_an_agents_essential_rules_outlast_a_users_rule_for_their_host(box):
    def allows(path):
        return not box.launch("--explain-url", f"api.github.com{path}", status=None).returncode

    original = rule("api.github.com", "/user", "/graphql")
    set_global_rules(box, original, inherit_default_rules=True)
    assert allows("/copilot_internal/user") and not allows("/copilot_internal/v2/token")
    assert not allows("/")
    set_global_rules(box, original, denied_rules=[{"host": "api.github.com", "paths": ["/cop*"]}])
    assert not allows("/copilot_internal/user")
    set_global_rules(box, original, inherit_default_rules=False)
    assert not allows("/copilot_internal/user") and allows("/user")
    set_global_rules(box, rule("api.anthropic.com", "/v1/files"))
    box.launch("--tool", "claude", "--explain-url", "POST api.anthropic.com/v1/messages")


def test_a_project_may_have_thousands_of_rules_and_is_told_the_true_limit(box):
    many = [rule(f"h{number}.test") for number in range(19000)]
    box.write(NETWORK_FILE, rules(*many[:2600]))
    box.sh("true")
    for count in 5001, 19000:
        box.write(NETWORK_FILE, rules(*many[:count]))
        assert f"it has {count} rules, and the limit for a project is 5000" in box.sh(
            "true", status=125).stderr
