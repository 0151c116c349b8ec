"""For the Docker broker's tests: images, and a sandbox that takes one command after another."""

import io
import json
import os
import tarfile
import uuid
from pathlib import Path

from .host import locked, need_runtime, tool
from .process import Result

REDIS = "localhost/broker/redis:7"
CLIENTS = "/clients"

# Runs in the sandbox. Each line asks for a shell script, or for a request to the broker.
SERVER = """
import http.client, json, socket, subprocess, sys

def request(method, path, body, chunked):
    link = http.client.HTTPConnection("docker")
    link.sock = socket.socket(socket.AF_UNIX)
    link.sock.connect("/var/run/docker.sock")
    body = body.encode()
    link.request(method, path, iter([body[:9], body[9:]]) if chunked else body)
    answer = link.getresponse()
    return answer.status, answer.read().decode(), ""

def shell(script):
    done = subprocess.run(["sh", "-ec", script], input="", capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(globals()[name](*arguments)), flush=True)
"""


def unique(word):
    return f"{word}-{uuid.uuid4().hex[:8]}"


def provide_redis(box, engine):
    need_runtime(engine)
    root = tool("broker") / "redis.tar"
    with locked(Path(os.environ["TESTBED_SCRATCH"]) / f"redis-{engine}.lock"):
        if box.host(engine, "image", "inspect", REDIS, status=None).returncode:
            box.host(engine, "import", "--change", 'CMD ["redis-server", "--protected-mode", "no"]',
                     "--change", "EXPOSE 6379", "--change", "VOLUME /data", root, REDIS)


def import_tiny_image(box, engine, *name):
    """Gives the user an image that holds one empty file, and returns its ID."""
    need_runtime(engine)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo(unique("file")))
    return box.host(engine, "import", "-", *name, input=archive.getvalue()).stdout.split()[-1]


def write_rules(box, images=(REDIS,), inspection=None, **more):
    box.write(box.config / "docker-broker.json",
              {"body_inspection": {"allowed_images": list(images), **(inspection or {})}, **more})


class Session:
    """A running sandbox with the broker, the Docker CLI and Compose. $REDIS names the image."""

    def __init__(self, box, *flags):
        self.engine = "podman" if box.runtime == "podman" else "docker"
        provide_redis(box, self.engine)
        if not (box.config / "docker-broker.json").exists():
            write_rules(box)
        self.box = box
        self.process = box.start(
            *box.flags, "--dind", "--mount", f"{tool('broker')}:{CLIENTS}", *flags, "--exec", "sh",
            "-c", f'PATH={CLIENTS}/env/bin:$PATH REDIS={REDIS} exec /usr/bin/python3 -c "$0"',
            SERVER)

    def _call(self, *order):
        self.process.send(json.dumps(order) + "\n")
        return json.loads(self.process.expect(r".*\n").group())

    def sh(self, script, status=0):
        result = Result([script], *self._call("shell", script))
        assert status in (None, result.returncode), str(result)
        return result

    def out(self, script):
        return self.sh(script).stdout.strip()

    def refused(self, script, cause):
        result = self.sh(script, status=None)
        assert result.returncode and cause in result.stdout + result.stderr, str(result)

    def request(self, method, path, body="", chunked=False):
        """Returns the status and the text of the answer."""
        body = body if isinstance(body, str) else json.dumps(body)
        return tuple(self._call("request", method, path, body, chunked)[:2])

    def ask_redis(self, port):
        """Returns what Redis says to PING on a port of the sandbox, once it says anything."""
        return self.out(f"""for try in $(seq 600); do
            bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}; echo PING >&3; head -n 1 <&3' |
                grep . && exit
            sleep 0.1; done; false""")

    def end(self):
        self.process.close_input()
        return self.process.wait()
