"""Traffic through Airlock, beside a direct connection and Squid with TLS interception."""

import re
import shlex
import socket
from contextlib import suppress
from pathlib import Path

from airlock_support import Shell, rule, set_global_rules
from support import need_program, wait_until

NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
  access_log off; keepalive_requests 100000; client_body_temp_path {folder};
  proxy_temp_path {folder}; fastcgi_temp_path {folder}; uwsgi_temp_path {folder};
  scgi_temp_path {folder};
  server {{
    listen {address}:443 ssl; ssl_protocols TLSv1.3; root {folder};
    ssl_certificate {pem}; ssl_certificate_key {pem};
  }}
}}
"""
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
# Each with the most that it may take beside a direct connection.
WORK = [("512 MiB", f"curl -sSf {URL}/large", 2.2),
        ("3,000 requests on one connection", f"curl -sSf '{URL}/small?[1-3000]'", 2),
        ("200 new connections", f"for _ in $(seq 200); do curl -sSf {URL}/small || exit; done",
         1.1)]


def listens(address, port):
    with suppress(OSError), socket.create_connection((address, port)):
        return True


def start_origin(box, network, folder, address):
    box.write(folder / "small", "x" * 100)
    with open(folder / "large", "wb") as large:
        large.truncate(512 << 20)
    config = NGINX.format(folder=folder, address=address, pem=network.ca.issue("bench.test"))
    box.spawn(need_program("/usr/sbin/nginx"), "-e", "stderr", "-c",
              box.write(folder / "nginx.conf", config))
    wait_until(lambda: listens(address, 443), "nginx")


def start_squid(box, network, folder, address):
    """Returns the variables that lead curl through it."""
    pem = folder / "squid.pem"
    box.host("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Squid",
             "-keyout", pem, "-out", folder / "squid.crt")
    box.write(pem, pem.read_text() + box.read(folder / "squid.crt"))
    config = SQUID.format(folder=folder, address=address, ca=network.ca.pem)
    squid = box.spawn(need_program("/usr/sbin/squid"), "-N", "-d1", "-n", "bench", "-f",
                      box.write(folder / "squid.conf", config))
    wait_until(lambda: listens(address, 3128) or not squid.running, "Squid")
    assert squid.running, squid.stderr
    return f"https_proxy=http://{address}:3128 CURL_CA_BUNDLE={folder}/squid.crt"


def peak_megabytes(name):
    statuses = []
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            statuses.append(path.read_text())
    status = next(text for text in statuses if text.startswith(f"Name:\t{name}\n"))
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def bench_airlock_traffic(box, network, compare):
    folder, address = box.folder(box.root / "servers"), network.address()
    box.resolve(address, "bench.test")
    start_origin(box, network, folder, address)
    through_squid = start_squid(box, network, folder, address)
    set_global_rules(box, rule("bench.test"))
    shell = Shell(box)

    # The shell times the work, so that no side pays for the harness. Each trusts one certificate.
    def timed(work):
        return f"s=$(date +%s%N); ({work}) >/dev/null && echo $(($(date +%s%N) - s))"

    def outside(work, variables=""):
        script = f"{variables} sh -c {shlex.quote(timed(work))}"
        return lambda: int(box.host("sh", "-c", script).stdout) / 1e9

    for title, work, at_most in WORK:
        compare(f"Airlock, {title}", ours=lambda work=work: int(shell(timed(work))) / 1e9, rounds=5,
                beside={"direct": outside(work), "Squid": outside(work, through_squid)},
                at_most={"direct": at_most, "Squid": 1})
    compare.figure("Airlock, peak resident memory", peak_megabytes("airlock-proxy"), "MB", 16)
    compare.figure("Squid, peak resident memory", peak_megabytes("squid"), "MB")
