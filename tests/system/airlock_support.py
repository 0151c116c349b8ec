"""What Airlock's tests share: rules, origins, and a sandbox that runs one command after another."""

import json
import re
import shlex
import socket
import uuid
from contextlib import suppress
from pathlib import Path

from mocks import json_response
from support import need_program, wait_until

NETWORK_FILE = ".copilot_here/network.json"
NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; events {{ worker_connections 4096; }}
http {{
  access_log off; keepalive_requests 1000000; client_max_body_size 0;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{
    listen {address}:443 ssl {http2}; ssl_protocols TLSv1.3; root {folder};
    ssl_certificate {pem}; ssl_certificate_key {pem};
    {extra}
  }}
}}
"""


def rule(host, *paths, **fields):
    return {"host": host, "allowed_paths": list(paths or ["/*"]), **fields}


def rules(*allowed, **fields):
    return {"enabled": True, "allowed_rules": list(allowed), **fields}


def set_global_rules(box, *allowed, **fields):
    box.write(box.config / "network.json", rules(*allowed, **fields))


def traffic(box):
    return [json.loads(line) for line in box.read(".copilot_here/logs/traffic.jsonl").splitlines()]


def echo(request):
    return json_response({"target": request.target, "length": len(request.body)})


def proxy_of(box):
    def is_proxy(process):
        try:
            words = (process / "cmdline").read_text().split("\0")
        except OSError:
            return False
        return words[0].endswith("airlock-proxy") and words[1].startswith(str(box.root))
    return next(filter(is_proxy, Path("/proc").glob("[0-9]*")))


def peak_megabytes(process):
    """Takes a process's folder in /proc."""
    return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024 / 1e6


def listens(address, port):
    with suppress(OSError), socket.create_connection((address, port)):
        return True


def start_nginx(box, network, name, http2=False, extra=""):
    """Serves a new folder at https://NAME, and returns that folder."""
    folder, address = box.folder(box.root / name), network.address()
    box.resolve(address, name)
    config = NGINX.format(folder=folder, address=address, pem=network.ca.issue(name), extra=extra,
                          http2="http2" if http2 else "")
    box.spawn(need_program("/usr/sbin/nginx"), "-e", "stderr", "-c",
              box.write(folder / "nginx.conf", config))
    wait_until(lambda: listens(address, 443), "nginx")
    return folder


class Shell:
    """A running sandbox."""

    def __init__(self, box, *flags, **options):
        self.process = box.start(*box.flags, *flags, "--exec", "sh", **options)
        self("true")

    def __call__(self, script):
        """Runs a script to its end, and returns both of its outputs."""
        mark = uuid.uuid4().hex
        self.process.send(f"( {script}\n) </dev/null 2>&1; echo {mark}\n")
        return self.process.expect(f"(?s)(.*?){mark}\n")[1]

    def curl(self, *arguments):
        """Returns the status, which is 0 if there was no answer, and the body."""
        command = ["curl", "-sS", "--path-as-is", "-w", "\n%{http_code}", *arguments]
        body, _, status = self(shlex.join(command)).rpartition("\n")
        return int(status), body

    def status(self, *arguments):
        return self.curl(*arguments)[0]

    def python(self, program, *arguments):
        return self(shlex.join(["python3", "-c", program, *map(str, arguments)]))

    def close(self):
        self.process.close_input()
        return self.process.wait()
