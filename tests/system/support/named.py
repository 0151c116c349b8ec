"""Named sandboxes: using one, finding its monitor, and stopping all of a box's."""

import json
import os
import signal
import struct
from contextlib import suppress
from fcntl import F_GETLK, F_RDLCK, F_UNLCK, fcntl

from .process import wait_until

FLOCK = "hhqqi"


def sandboxes_folder(box):
    return box.home / ".local/state/copilot_here/sandboxes"


def monitor_of(box, name):
    """The process ID of the sandbox's monitor, or None."""
    with suppress(OSError), open(sandboxes_folder(box) / name / "monitor.lock") as file:
        answer = fcntl(file, F_GETLK, struct.pack(FLOCK, F_RDLCK, 0, 0, 0, 0))
        kind, *_, pid = struct.unpack(FLOCK, answer)
        return None if kind == F_UNLCK else pid
    return None


def listed(box):
    """What --list-sandboxes says, by name."""
    return {item["name"]: item for item in json.loads(box.run("--list-sandboxes=json").stdout)}


def stop_all(box):
    """A monitor is no child of the test, so it has to be found."""
    names = []
    with suppress(OSError):
        names = os.listdir(sandboxes_folder(box))
    for pid in filter(None, (monitor_of(box, name) for name in names)):
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
    wait_until(lambda: not any(monitor_of(box, name) for name in names), "the monitors to end")
