"""A sandbox on another machine, beside the bare commands that do the least that it must.

These run over SSH in `make bench`, and on the cluster in `make bench-cluster`.
"""

import json
import os
import re
import time
import uuid
from pathlib import Path

import pytest

import remote
import traffic
from cluster_user import use_cluster
from gates import lend_traffic
from remote_cases import processes_of
from support import IMAGE

FILES, FILE_SIZE, MEBIBYTES = 50_000, 10_000, 256


class BarePod:
    def __init__(self, box):
        self.box, self.name = box, None
        use_cluster(box)

    def start(self):
        self.name = f"bare-{uuid.uuid4().hex[:8]}"
        self.box.host("kubectl", "create", "--validate=false", "-f", "-", input=json.dumps({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": self.name},
            "spec": {"terminationGracePeriodSeconds": 0,
                     "securityContext": {"runAsNonRoot": True, "runAsUser": 1000,
                                         "seccompProfile": {"type": "RuntimeDefault"}},
                     "containers": [{
                         "name": "bare", "image": IMAGE, "command": ["sleep", "3600"],
                         "securityContext": {"allowPrivilegeEscalation": False,
                                             "capabilities": {"drop": ["ALL"]}}}]}}))
        self.box.host("kubectl", "wait", "--for=condition=Ready", "--timeout=5m", "pod", self.name)
        return f"kubectl exec -i {self.name} --"

    def remove(self):
        if self.name:
            self.box.host("kubectl", "delete", "pod", self.name)
        self.name = None


class BareContainer:
    def __init__(self, box):
        self.box, self.name = box, None
        remote.use_ssh(box)

    def start(self):
        self.name = f"bare-{uuid.uuid4().hex[:8]}"
        self.box.host("docker", "run", "--detach", "--name", self.name, IMAGE, "sleep", "3600")
        return f"docker exec -i {self.name}"

    def remove(self):
        if self.name:
            remote.docker("rm", "--force", self.name)
        self.name = None


@pytest.fixture
def bare(box):
    """Its start() gives the words that run a command in a plain pod or container."""
    place = (BarePod if "kubernetes" in os.environ["TESTBED_ENGINES"] else BareContainer)(box)
    yield place
    place.remove()


def seconds_until_output(box, *flags):
    """Times a start up to the command's first output. The run's ending is left out."""
    begun = time.perf_counter()
    run = box.start(*box.flags, *flags, "--exec", "echo", "up")
    run.expect("up")
    seconds = time.perf_counter() - begun
    run.close_input()
    run.wait()
    return seconds


def bench_remote_start(box, bare, compare):
    compare(f"A start on another machine, {box.runtime}", ours=lambda: seconds_until_output(box),
            beside={"create, wait and exec": lambda: box.host("sh", "-c", f"{bare.start()} true")},
            reset=bare.remove, at_most=1.5, rounds=5)


@pytest.mark.timeout(3000)
def bench_remote_upload(box, bare, compare):
    def copying_seconds():
        """The time of the upload alone, as the launcher reports it."""
        result = box.sh("true", "--in", "bench", "--mount", tree, env={"COPILOT_HERE_DEBUG": "1"},
                        timeout=1200)
        box.run("--stop-sandbox", "bench")
        return int(re.search(r"copying: send took (\d+) ms", result.stderr)[1]) / 1000

    def first_upload():
        seconds = copying_seconds()
        box.run("--remove-sandbox", "bench")
        return seconds

    def tar():
        begun = time.perf_counter()
        box.host("sh", "-c", f"tar -C {tree} -c . | {run} sh -c 'tar -C $(mktemp -d) -x'",
                 timeout=1200)
        tar_seconds.append(time.perf_counter() - begun)

    tar_seconds = []
    tree = box.home / "tree"
    for number in range(FILES):
        box.write(tree / str(number // 100) / str(number), os.urandom(FILE_SIZE))
    run = bare.start()
    compare(f"The first upload of {FILES:,} files, {box.runtime}", ours=first_upload,
            beside={"tar through exec": tar}, at_most=1.3, rounds=1)
    compare(f"The next upload to a named sandbox, {box.runtime}", ours=copying_seconds,
            beside={"tar through exec": lambda: tar_seconds[-1]}, at_most=0.1, rounds=1)
    box.run("--remove-sandbox", "bench")


def own_megabytes(pid):
    """What the process does not share with others of its program."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+)", status)[1]) / 1000


def bench_remote_stream(box, bare, compare):
    def one_round():
        sandbox.send("\n")
        sandbox.expect("done")

    def bare_exec():
        box.host("sh", "-c", f"head -c {MEBIBYTES}M /dev/zero | {run} sh -c 'cat > /dev/null'")

    lend_traffic(box)
    run = bare.start()
    with traffic.Server() as server:
        sandbox = box.start(*box.flags, "--host-port", server.port, "--exec", "sh", "-ec",
                            f"while read -r _; do python3 traffic.py download {server.port} "
                            f"{MEBIBYTES}; echo done; done")
        compare(f"{MEBIBYTES} MiB from a host port on another machine, {box.runtime}",
                ours=one_round, beside={"bare exec": bare_exec}, at_most=1.11, rounds=3)
        compare.figure(f"Memory on this machine for one sandbox, {box.runtime}",
                       sum(map(own_megabytes, processes_of(box, ""))), "MB")
