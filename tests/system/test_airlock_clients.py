"""Real clients work through Airlock with no set-up, as do company proxies and engine networks."""

import hashlib
import io
import json
import select
import shutil
import socket
import socketserver
import threading
import uuid
import zipfile
from pathlib import Path

import pytest

from airlock_support import Shell, echo, rule, set_global_rules
from mocks import Response
from support import IMAGE, need_program, tool
from vm import NEEDS_HOST_PROGRAMS


def lend(folder):
    """Returns the flags that show a folder of tools at its own path."""
    return "--mount", f"{folder}:{folder}:ro"


def test_python_go_and_a_slow_clock_accept_the_certificates(box, network):
    tools = tool("airlock")
    site = network.origin(lambda _: Response(200, "v1.2.3\n"))
    set_global_rules(box, rule(site.name))
    shell = Shell(box, *lend(tools))
    fetch = f"import urllib.request as r; print(r.urlopen('{site.url}').status)"
    assert shell.python(fetch) == shell(f'{tools}/env/bin/python3.13 -c "{fetch}"') == "200\n"
    shell(f"GOPROXY={site.url} GOFLAGS=-mod=mod {tools}/env/bin/go list -m -versions a.test/b")
    assert any(request.headers["User-Agent"].startswith("Go") for request in site.requests)
    assert "Verification: OK" in shell(
        f"openssl s_client -proxy ${{HTTPS_PROXY#http://}} -connect {site.name}:443 -x509_strict "
        f"-verify_hostname {site.name} -attime $(date -d '1 day ago' +%s)")


def test_dotnet_accepts_the_certificates(box, network):
    tools = tool("platforms")
    site = network.origin(lambda _: Response(200, "hello from the origin"))
    set_global_rules(box, rule(site.name))
    script = (f"DOTNET_ROOT={tools}/env/lib/dotnet PATH={tools}/env/bin:$PATH pwsh -NoProfile "
              f"-Command '[Net.Http.HttpClient]::new().GetStringAsync(\"{site.url}\").Result'")
    assert "hello from the origin" in box.sh(script, *lend(tools)).stdout


def maven_repository(request):
    pom = ("<project><modelVersion>4.0.0</modelVersion><groupId>t</groupId><artifactId>base"
           "</artifactId><version>1</version><packaging>pom</packaging></project>").encode()
    jar = io.BytesIO()
    zipfile.ZipFile(jar, "w").close()
    files = {"pom": pom, "pom.sha1": hashlib.sha1(pom).hexdigest(), "jar": jar.getvalue()}
    body = files.get(request.path.partition("/t/base/1/base-1.")[2])
    return body and Response(200, body)


@NEEDS_HOST_PROGRAMS
def test_maven_and_gradle_resolve_dependencies(box, network):
    need_program("mvn")
    tools = tool("airlock")
    site = network.origin(maven_repository)
    set_global_rules(box, rule(site.name))
    box.write("pom.xml", f"""<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
        <parent><groupId>t</groupId><artifactId>base</artifactId><version>1</version></parent>
        <repositories><repository><id>central</id><url>{site.url}</url></repository></repositories>
        </project>""")
    box.write("settings.gradle", f"""buildscript {{
        repositories {{ maven {{ url = '{site.url}' }} }}
        dependencies {{ classpath 't:base:1@jar' }} }}""")
    java = Path(need_program("java")).resolve().parents[1]
    box.sh(f"export JAVA_HOME={java}; mvn -B -q validate && {tools}/env/bin/gradle --no-daemon -q",
           *lend(tools))
    agents = " ".join(request.headers["User-Agent"] for request in site.requests)
    assert "Maven" in agents and "Gradle" in agents


def test_events_and_large_bodies_are_streamed_whole(box, network):
    seen = threading.Event()

    def events():
        yield b"data: first\n\n"
        assert seen.wait(200)
        yield b"data: second\n\n"

    def app(request):
        if request.method == "GET":
            return Response(200, events(), {"Content-Type": "text/event-stream"})
        return Response(200, hashlib.md5(request.body).hexdigest())

    site = network.origin(app)
    set_global_rules(box, rule(site.name))
    shell = Shell(box)
    shell.process.send(f"curl -sN {site.url}\n")
    shell.process.expect("first")
    seen.set()
    shell.process.expect("second\n\n")
    digest = shell("seq 24000000 > /tmp/large; md5sum < /tmp/large").split()[0]
    assert shell(f"curl -sS -T /tmp/large {site.url}/sized") == digest
    assert len(site.requests.pop().body) > 200_000_000
    assert shell(f"curl -sS -T - {site.url}/chunked < /tmp/large") == digest


class CompanyProxy(socketserver.BaseRequestHandler):
    """Sends every client that knows the password to one of the test's origins."""

    def handle(self):
        head = self.request.recv(65536)
        self.server.lines.append(head.split(b"\r\n")[0].decode())
        if b"Proxy-Authorization: Basic bWU6cEBzcw==\r\n" not in head:
            self.request.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            return
        origin = self.server.secure if head.startswith(b"CONNECT") else self.server.plain
        with socket.create_connection((origin.address, origin.port)) as far:
            if head.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(head)
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def test_the_hosts_own_proxy_and_authority_apply_upstream(box, network):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), CompanyProxy) as company:
        company.daemon_threads, company.lines = True, []
        company.secure = network.serve(echo, tls=network.ca.context("far.test"))
        company.plain = network.serve(echo)
        threading.Thread(target=company.serve_forever, args=(0.05,), daemon=True).start()
        near = network.origin(echo, "a.near.test")
        set_global_rules(box, rule("far.test", allow_insecure=True), rule("*.near.test"))
        address = f"127.0.0.1:{company.server_address[1]}"
        url = f"http://me:p%40ss@{address}"

        shell = Shell(box, env={"HTTPS_PROXY": url, "http_proxy": url, "NO_PROXY": "x, .near.test"})
        assert [shell.status(target) for target in (
            "https://far.test/a", "http://far.test/b", near.url, "https://blocked.test")] == [
                200, 200, 200, 403]
        assert company.lines == ["CONNECT far.test:443 HTTP/1.1", "GET http://far.test/b HTTP/1.1"]
        assert "p%40ss" not in shell("env")
        assert "answered 407" in box.sh("curl -s https://far.test",
                                        env={"HTTPS_PROXY": address}).stdout
        company.shutdown()
    assert "HTTPS_PROXY" in box.sh("true", env={"HTTPS_PROXY": "socks5://x"}, status=125).stderr


@pytest.mark.runtimes("docker", "podman")
def test_the_proxy_alone_reaches_an_engines_network_by_name(box, runtime):
    name = f"net-{uuid.uuid4().hex[:8]}"
    engine = shutil.which(runtime, path=box.env["PATH"])
    box.host(engine, "network", "create", name)
    try:
        box.host(engine, "run", "-d", "--name", name, "--network", name, "--network-alias", "db",
                 IMAGE, "python3", "-m", "http.server", "8000")
        networks = json.loads(box.host(engine, "container", "inspect", name).stdout)[0]
        address = networks["NetworkSettings"]["Networks"][name]["IPAddress"]
        set_global_rules(box, rule("db", "/etc/*", ports=[8000], allow_insecure=True),
                         rule("*", ports=[8000], allow_insecure=True))
        shell = Shell(box, env={"SANDBOX_FLAGS": f"--network {name}"})
        status, body = shell.curl("-f", "--retry", "30", "--retry-delay", "1",
                                  "http://db:8000/etc/passwd")
        assert status == 200 and "root:" in body
        assert shell.status("--noproxy", "*", f"http://{address}:8000/") == 0
        status, body = shell.curl(f"http://{address}:8000/")
        assert status == 403 and "private address" in body
        shell.close()
    finally:
        box.host(engine, "kill", name, status=None)
        box.host(engine, "rm", "-f", name, status=None)
        box.host(engine, "network", "rm", name)
