"""Small made-up agents, for tests of the launcher that need no real one."""

import subprocess
import uuid
from contextlib import contextmanager

from .host import IMAGE


def entries_of(plan, kind, **fields):
    """The plan's entries of a kind whose fields have these values."""
    return [entry for entry in plan["entries"]
            if entry["kind"] == kind and fields.items() <= entry.items()]


def command_of(plan):
    return entries_of(plan, "command")[0]["argv"]


def settings(box, text):
    """Writes the user's config.ini."""
    box.write(box.config / "config.ini", text)


def stand_in_copilot(box, body):
    """Has a shell script on the host run in the place of Copilot. Returns the settings for it."""
    box.script("copilot", body)
    text = "[agent]\nsource = system\n"
    settings(box, text)
    return text


@contextmanager
def docker_image(box, script, *flags, name=None):
    """Gives the testbed's image as a shell script, run as root, leaves it."""
    container = f"agents-{uuid.uuid4().hex[:12]}"
    name = name or f"localhost/{container}:made"
    box.host("docker", "run", "--name", container, "--network=none", *flags, IMAGE, "sh", "-ec",
             script)
    try:
        box.host("docker", "commit", container, name)
        yield name
    finally:
        subprocess.run(["docker", "rm", container], capture_output=True, check=False)
        subprocess.run(["docker", "rmi", name], capture_output=True, check=False)
