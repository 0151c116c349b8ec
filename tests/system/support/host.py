"""What the machine offers to tests: the program, the testbed, engines and fetched tools."""

import fcntl
import importlib
import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest


def _path(variable):
    return Path(os.environ[variable]) if os.environ.get(variable) else None


PROGRAM = _path("TEST_PROGRAM") or Path(shutil.which("copilot_here") or "/usr/bin/copilot_here")
SYSCONFDIR = _path("TEST_SYSCONFDIR") or PROGRAM.parent.parent / "etc"
PLUGINDIR = _path("TEST_PLUGINDIR") or PROGRAM.parent.parent / "lib/copilot_here/plugins"
DOCDIR = _path("TEST_DOCDIR") or PROGRAM.parent.parent / "share/doc/copilot_here"
TESTBED = _path("TESTBED")
TOOLS = _path("TESTBED_TOOLS")
IMAGE = "localhost/testbed:base"
RUNTIMES = ("bwrap", "docker", "podman")


def need(condition, what):
    """Skips the test for want of `what`. The testbed promises everything, so there it fails."""
    if not condition:
        (pytest.fail if TESTBED else pytest.skip)(f"needs {what}")


def need_module(name):
    """Imports a Python module, for want of which the whole test file is skipped."""
    return importlib.import_module(name) if TESTBED else pytest.importorskip(name)


def need_testbed():
    need(TESTBED, "the testbed (contrib/test)")


def need_program(name):
    """Returns the path of a program on PATH."""
    path = shutil.which(name)
    need(path, f"the program {name}")
    return path


def need_runtime(name):
    if name == "bwrap":
        need(_bwrap_works(), "bubblewrap, user namespaces and slirp4netns")
    else:
        need(name in os.environ.get("TESTBED_ENGINES", "").split(),
             f"{name} in the testbed (contrib/test)")


@cache
def _bwrap_works():
    return (shutil.which("bwrap") and shutil.which("slirp4netns")
            and os.access("/dev/net/tun", os.W_OK)
            and subprocess.run(["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc",
                                "true"], capture_output=True).returncode == 0)


def tool(name):
    """Returns the folder that tests/fetch.d/NAME.sh filled."""
    need_testbed()
    if not (TOOLS / name).exists():  # not every machine has micromamba
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs `tests/fetch {name}`")
    return (TOOLS / name).resolve()


def as_root(*command):
    """Returns the argument list that runs `command` as the testbed's root."""
    need_testbed()
    return [str(TESTBED / "setpriv"), "--reuid=0", "--regid=0", "--keep-groups", *map(str, command)]


@contextmanager
def locked(path):
    """Keeps other test processes out of the block."""
    with open(path, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
