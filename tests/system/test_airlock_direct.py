"""Clients with no proxy settings reach Airlock by themselves, and local servers stay local."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from airlock_support import Shell, echo, rule, set_global_rules, traffic
from mocks import Response
from support import need_program, tool, wait_until
from support.kernels import use_kernel
from vm import NEEDS_HOST_PROGRAMS

NO_PROXY_SETTINGS = """unset HTTPS_PROXY https_proxy HTTP_PROXY http_proxy NO_PROXY no_proxy \
    NODE_USE_ENV_PROXY
JAVA_TOOL_OPTIONS=$(echo "$JAVA_TOOL_OPTIONS" | sed 's/-Dhttps*\\.proxy[^ ]*//g')
"""

FETCH_JAVA = """class Fetch {
    public static void main(String[] urls) {
        for (String url : urls)
            try (var body = new java.net.URL(url).openStream()) {
                System.out.println(new String(body.readAllBytes()));
            } catch (Exception failure) {
                System.out.println(failure);
            }
    }
}"""


def direct_shell(box, *flags, **options):
    shell = Shell(box, *flags, **options)
    shell.process.send(NO_PROXY_SETTINGS)
    assert "proxy=" not in shell("env").lower()
    return shell


def tunnel(host, port):
    return {"host": host, "ports": [port], "tunnel": True}


def accepts(address, port):
    with suppress(OSError), socket.create_connection((address, port)):
        return True


class Greeter(socketserver.StreamRequestHandler):
    """Speaks first, and then sends back all that it was sent."""

    def handle(self):
        self.wfile.write(b"hello\n")
        self.wfile.write(self.rfile.read())


@contextmanager
def greeter(address, port):
    with socketserver.ThreadingTCPServer((address, port), Greeter, False) as server:
        server.daemon_threads = server.allow_reuse_address = True
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield
        server.shutdown()


GREET = """import socket, sys
with socket.create_connection((sys.argv[1], int(sys.argv[2]))) as server:
    first = server.recv(6)
    server.sendall(b"x" * 3000000)
    server.shutdown(socket.SHUT_WR)
    print(first.decode().strip(), len(server.makefile("rb").read()))"""


def host_programs(box, *names):
    """Flags that show this machine's programs in an image, which is the same Debian."""
    for name in names:
        need_program(name)
    folders = [] if box.runtime == "bwrap" else ["/usr/bin", "/usr/lib", "/usr/share"]
    folders += [] if box.runtime == "bwrap" else map(str, Path("/etc").glob("java*"))
    return [word for folder in [*folders, tool("airlock")]
            for word in ("--mount", f"{folder}:{folder}:ro")]


def start_postgres(box, address):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data = box.root / "postgres"
    box.host(programs / "initdb", "--no-sync", "--auth=trust", "--username=app", data)
    (data / "pg_hba.conf").write_text("host all all all trust\n")
    box.spawn(programs / "postgres", "-D", data, "-h", address, "-k", "")
    wait_until(lambda: not box.host(programs / "pg_isready", "-h", address, status=None).returncode)
    return programs / "psql"


def start_sshd(box, address):
    for key in box.root / "host_key", box.project / "key":
        box.host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    box.spawn("/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", box.root / "host_key",
              "-o", f"ListenAddress={address}:22", "-o", "StrictModes=no", "-o", "PidFile=none",
              "-o", f"AuthorizedKeysFile={box.project}/key.pub")
    wait_until(lambda: accepts(address, 22))


@NEEDS_HOST_PROGRAMS
def test_real_clients_reach_allowed_servers_and_no_others(box, runtime, network):
    site = network.origin(lambda _: Response(200, "v1.2.3"))
    other = network.origin(echo)
    box.resolve(site.address, "db.test", "git.test", "other-db.test")
    psql = start_postgres(box, site.address)
    start_sshd(box, site.address)
    set_global_rules(box, rule(site.name), tunnel("db.test", 5432), tunnel("git.test", 22))
    box.write("Fetch.java", FETCH_JAVA)
    shell = direct_shell(box, *host_programs(box, "node", "java", "ssh"))

    java = Path(need_program("java")).resolve()
    fetch = "fetch(process.argv[1]).then(r => r.ok ? r.text() : r.status).then(console.log)"
    for client in ("curl -fsS {}", f"node -e '{fetch}' {{}}",
                   "python3 -c \"import urllib.request as r; print(r.urlopen('{}').read())\"",
                   f"GOPROXY={{}} {tool('airlock')}/env/bin/go list -m -versions a.test/b"):
        before = len(site.requests)
        shell(client.format(site.url))
        assert len(site.requests) > before, client
        assert "403" in shell(client.format(other.url)), client
    answers = shell(f"{java} Fetch.java {site.url} {other.url}")
    assert "v1.2.3" in answers and "response code: 403" in answers
    assert not other.requests

    query = f"PGCONNECT_TIMEOUT=20 {psql} -U app -d postgres -Atc 'select 6 * 7' -h"
    assert shell(f"{query} db.test") == "42\n"
    assert "error" in shell(f"{query} other-db.test")
    ssh = f"ssh -q -i key -o StrictHostKeyChecking=no -l {box.host('id', '-un').stdout.strip()}"
    assert shell(f"{ssh} git.test 'echo $((6 * 7))'") == "42\n"
    assert shell(f"{ssh} other-db.test true; echo $?") == "255\n"


@contextmanager
def dns_server(box, address):
    """Makes the box's host use a DNS server that only records what it is asked."""
    box.bind(box.write(box.root / "resolv.conf", f"nameserver {address}\n"), "/etc/resolv.conf")
    queries = []

    class Recorder(socketserver.BaseRequestHandler):
        def handle(self):
            query, sender = self.request
            queries.append(query)
            sender.sendto(query[:2] + b"\x81\x83" + query[4:], self.client_address)

    with socketserver.UDPServer((address, 53), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield queries
        server.shutdown()


@pytest.mark.runtimes("bwrap", "docker")
def test_any_protocol_passes_a_tunnel_and_only_allowed_names_are_looked_up(box, network, runtime):
    gates = "stream" if runtime == "docker" else None
    site = network.origin(echo, "web.test", "mail.test", tls=False)
    set_global_rules(box, rule("web.test", allow_insecure=True), rule("allowed-name.test"),
                     tunnel("mail.test", 2525), tunnel(site.address, 2525), enable_logging=True)
    with greeter(site.address, 2525), dns_server(box, site.address) as queries:
        shell = direct_shell(box, env={"COPILOT_HERE_GATES": gates})
        assert shell.python(GREET, "mail.test", 2525) == "hello 3000000\n"
        assert shell.python(GREET, site.address, 2525) == "hello 3000000\n"
        assert "unreachable" in shell.python(GREET, network.address(), 2525)
        assert shell.status("http://web.test/page") == 200
        status, body = shell.curl("https://secret-data.test:8443/")
        assert status == 403 and "--allow-host secret-data.test:8443" in body
        assert shell.status("https://allowed-name.test/") == 502
        assert shell("getent hosts nothing.invalid") == ""
        shell.close()
    assert b"allowed-name" in b"".join(queries) and b"secret-data" not in b"".join(queries)
    logged = {(line["action"], line["host"], line["port"]) for line in traffic(box)}
    assert {("ALLOW", "mail.test", 2525), ("ALLOW", "web.test", 80),
            ("BLOCK", "secret-data.test", 8443)} <= logged


def test_a_server_inside_binds_an_allowed_port_and_is_reached_by_every_local_name(box, runtime,
                                                                                  network):
    site = network.origin(lambda _: Response(200, "remote"), tls=False)
    set_global_rules(box, rule(site.name, allow_insecure=True))
    box.write("index.html", "local")
    shell = Shell(box)
    assert shell.curl("--noproxy", "*", site.url) == (200, "remote")
    # With no SO_REUSEADDR, even what is left of a closed connection would be in its way.
    assert shell.python("import socket; socket.socket().bind(('0.0.0.0', 80))") == ""
    shell("python3 -m http.server 80 >/dev/null 2>&1 &")
    wait_until(lambda: shell.status("http://localhost/") == 200)
    assert shell.curl("--noproxy", "*", site.url) == (200, "remote")
    for name in "0.0.0.0", shell("hostname").strip(), "127.0.0.2", "app.localhost":
        assert shell.curl(f"http://{name}/") == (200, "local"), name
        assert shell.python(f"import urllib.request as r; print(r.urlopen('http://{name}').read())"
                            ) == "b'local'\n", name
    assert shell.curl("http://127.9.8.7/") == (200, "local")


def test_a_process_that_hides_its_memory_connects_too(box, network):
    site = network.origin(echo, tls=False)
    set_global_rules(box, rule(site.name, allow_insecure=True))
    box.write("last.py", f"""import ctypes, urllib.request
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
print(urllib.request.urlopen('{site.url}').status)
""")
    assert box.sh(NO_PROXY_SETTINGS + "python3 last.py").stdout == "200\n"
    assert box.sh("ulimit -Sn").stdout == box.sh("ulimit -Sn", "--offline").stdout


def test_a_blocked_protocol_names_its_tunnel_which_works_at_once(box, network):
    site = network.origin(echo, "mail.test", tls=False)
    set_global_rules(box, enable_logging=True)
    with greeter(site.address, 2525):
        shell = Shell(box)
        shell("ssh -p 2525 mail.test")
        wait_until(lambda: traffic(box))
        [learnt] = json.loads(box.run("--learn-airlock-rules").stdout)["allowed_rules"]
        assert learnt == {**tunnel("mail.test", 2525), "extends_defaults": True}

        assert "and a port" in box.run("--allow-host", "tcp://mail.test", status=125).stderr
        saved = box.run("--allow-host", "tcp://mail.test:2525", "--exec", "touch", "ran")
        assert "nothing was run" in saved.stderr and not (box.project / "ran").exists()
        assert shell.python(GREET, "mail.test", 2525) == "hello 3000000\n"
        assert "--allow-host tcp://mail.test:2525" in shell.close().stderr


def test_each_command_of_a_named_sandbox_connects_with_no_settings(box, network):
    site = network.origin(lambda _: Response(200, "remote"))
    set_global_rules(box, rule(site.name))
    for _ in range(2):
        assert box.sh(f"curl -sS --noproxy '*' {site.url}", "--in", "work").stdout == "remote"


def test_on_gvisor_which_cannot_redirect_a_call_the_real_ports_are_served(box, network):
    use_kernel(box, "gvisor")
    site = network.origin(lambda _: Response(200, "remote"), "web.test", "mail.test")
    set_global_rules(box, rule("web.test"), tunnel("mail.test", 2525))
    shell = direct_shell(box)
    with greeter(site.address, 2525):
        assert shell.python(GREET, "mail.test", 2525) == "hello 3000000\n"
    assert shell.curl(site.url) == (200, "remote")
    assert shell.status("https://other.test") == 403
