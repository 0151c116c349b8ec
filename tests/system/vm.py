"""A second Docker daemon that stands as one in a virtual machine does.

It has its own network and host name. It sees the tests' homes through bindfs, which carries files
but no sockets. It sees nothing of the installed libexec, and has its own unshared_folder().
"""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import IMAGE, PROGRAM, as_root, need_program, need_runtime, wait_until
from support.host import TESTBED, locked

# With TEST_VM, every box starts out on this daemon.
IN_VM = bool(os.environ.get("TEST_VM"))
NEEDS_HOST_NETWORK = pytest.mark.skipif(IN_VM, reason="the second daemon has no route to the mocks")
NEEDS_HOST_PROGRAMS = pytest.mark.skipif(IN_VM, reason="the image lacks the host's programs")

DAEMON = """
shared=$1 unshared=$2 installed=$3 run=$4 data=$5
hostname virtual-machine
ip link set lo up
mount -t tmpfs tmpfs "$installed"
mount -t tmpfs tmpfs "$unshared"
mkdir "$unshared/empty" "$unshared/full"
bindfs --multithreaded "$shared" "$shared"
exec dockerd --host "unix://$run/docker.sock" --pidfile "$run/pid" --exec-root "$run/exec" \
  --data-root "$data"
"""


def unshared_folder():
    """The daemon has the empty folders `empty` and `full` here, whatever the host has."""
    return TESTBED / "locks/vm-unshared"


def _start(run, docker):
    need_program("bindfs")
    scratch = Path(os.environ["TESTBED_SCRATCH"])
    unshared_folder().mkdir(exist_ok=True)
    with open(scratch / "vm.log", "w") as log:
        daemon = subprocess.Popen(
            as_root("unshare", "--mount", "--uts", "--net", "sh", "-ec", DAEMON, "sh",
                    tempfile.gettempdir(), unshared_folder(), PROGRAM.parent.parent / "libexec",
                    run, scratch / "vm"),
            stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True)

    def works(*words):
        assert daemon.poll() is None, (scratch / "vm.log").read_text()
        return subprocess.run([*docker, *words], capture_output=True).returncode == 0

    wait_until(lambda: works("version"), "the second daemon")
    assert (works("image", "inspect", IMAGE)
            or works("import", os.environ["TESTBED_BASE_TAR"], IMAGE))


def use_vm(box):
    """Points the box at the daemon, which starts at its first use and ends with the testbed."""
    need_runtime("docker")
    run, mark = TESTBED / "vm", TESTBED / "locks/vm"
    endpoint = f"unix://{run}/docker.sock"
    with locked(mark):
        if not mark.read_text():
            subprocess.run(as_root("mkdir", "-p", run), check=True)
            _start(run, ["docker", "--host", endpoint])
            mark.write_text("started")
    box.runtime = "docker"
    box.env["DOCKER_HOST"] = endpoint
