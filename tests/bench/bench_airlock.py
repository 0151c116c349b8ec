"""Traffic through Airlock, beside a direct connection and Squid with TLS interception."""

import shlex
from contextlib import suppress
from pathlib import Path

from airlock_support import (Shell, listens, peak_megabytes, proxy_of, rule, set_global_rules,
                             start_nginx)
from support import need_program, wait_until

SQUID = """
http_port {address}:3128 ssl-bump tls-cert={folder}/squid.pem generate-host-certificates=on
sslcrtd_program /usr/lib/squid/security_file_certgen
tls_outgoing_options cafile={ca}
acl first at_step SslBump1
ssl_bump peek first
ssl_bump bump all
http_access allow all
cache deny all
cache_mem 0
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
shutdown_lifetime 0 seconds
dns_nameservers 127.0.0.1
visible_hostname bench
"""
URL = "https://bench.test"
HTTP1, HTTP2 = "curl -sSf --http1.1", "curl -sSf --http2"
# Each with the most that it may take beside a direct connection.
HTTP1_WORK = [("512 MiB", f"{HTTP1} {URL}/large", 1.5),
              ("3,000 requests on one connection", f"{HTTP1} '{URL}/small?[1-3000]'", 1.6),
              ("200 new connections",
               f"for _ in $(seq 200); do {HTTP1} {URL}/small || exit; done", 1.1)]
HTTP2_WORK = [("512 MiB", f"{HTTP2} {URL}/large", 2),
              ("3,000 requests in turn", f"{HTTP2} '{URL}/small?[1-3000]'", 2),
              ("3,000 requests, 50 at once",
               f"{HTTP2} --parallel --no-progress-meter '{URL}/small?[1-3000]'", 2)]
# Opens that many connections at once, and then makes ten requests on each.
CROWD = r"""
import http.client, os, ssl, sys
context, port = ssl.create_default_context(), int(os.environ["HTTPS_PROXY"].split(":")[-1])
crowd = [http.client.HTTPSConnection("127.0.0.1", port, context=context)
         for _ in range(int(sys.argv[1]))]
for client in crowd:
    client.set_tunnel("bench.test")
    client.connect()
for _ in range(10):
    for client in crowd:
        client.request("GET", "/small")
    assert all(len(client.getresponse().read()) == 100 for client in crowd)
"""


def start_origin(box, network, http2=False):
    folder = start_nginx(box, network, "bench.test", http2=http2)
    box.write(folder / "small", "x" * 100)
    with open(folder / "large", "wb") as large:
        large.truncate(512 << 20)
    set_global_rules(box, rule("bench.test"))
    return folder


def start_squid(box, network, folder):
    """Returns the variables that lead curl through it."""
    address, pem = network.address(), folder / "squid.pem"
    box.host("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Squid",
             "-keyout", pem, "-out", folder / "squid.crt")
    box.write(pem, pem.read_text() + box.read(folder / "squid.crt"))
    config = SQUID.format(folder=folder, address=address, ca=network.ca.pem)
    squid = box.spawn(need_program("/usr/sbin/squid"), "-N", "-d1", "-n", "bench", "-f",
                      box.write(folder / "squid.conf", config))
    wait_until(lambda: listens(address, 3128) or not squid.running, "Squid")
    assert squid.running, squid.stderr
    return f"https_proxy=http://{address}:3128 CURL_CA_BUNDLE={folder}/squid.crt"


def process_named(name):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text() == f"{name}\n":
                return process
    raise AssertionError(f"{name} is not running")


def timed(work):
    """The shell times the work, so that no side pays for the harness."""
    return f"s=$(date +%s%N); ({work}) >/dev/null && echo $(($(date +%s%N) - s))"


def inside(shell, work):
    return lambda: int(shell(timed(work))) / 1e9


def outside(box, work, variables=""):
    script = f"{variables} sh -c {shlex.quote(timed(work))}"
    return lambda: int(box.host("sh", "-c", script).stdout) / 1e9


def bench_airlock_traffic(box, network, compare):
    through_squid = start_squid(box, network, start_origin(box, network))
    shell = Shell(box)
    for title, work, at_most in HTTP1_WORK:
        compare(f"Airlock, {title}", ours=inside(shell, work), rounds=5,
                beside={"direct": outside(box, work), "Squid": outside(box, work, through_squid)},
                at_most={"direct": at_most, "Squid": 1})
    compare.figure("Airlock, peak resident memory", peak_megabytes(proxy_of(box)), "MB", 16)
    compare.figure("Squid, peak resident memory", peak_megabytes(process_named("squid")), "MB")


def bench_airlock_http2(box, network, compare):
    start_origin(box, network, http2=True)
    shell = Shell(box)
    for title, work, at_most in HTTP2_WORK:
        compare(f"Airlock, HTTP/2, {title}", ours=inside(shell, work), rounds=5,
                beside={"direct": outside(box, work)}, at_most=at_most)


def bench_airlock_connections(box, network, compare):
    start_origin(box, network)

    def proxy_seconds(count):
        shell = Shell(box)
        assert shell.python(CROWD, count) == ""
        nanoseconds = (proxy_of(box) / "schedstat").read_text().split()[0]
        shell.close()
        return int(nanoseconds) / 1e9

    compare("Airlock's CPU time, 500 connections", ours=lambda: proxy_seconds(500), rounds=5,
            beside={"50 connections": lambda: proxy_seconds(50)}, at_most=10)
