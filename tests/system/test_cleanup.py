"""However a run ends, no container, process or temporary file is left."""

import signal
from contextlib import suppress
from pathlib import Path

import pytest

from support import wait_until

# Has a child that ignores signals and leaves its session, as a build server might. Both carry the
# box's path as $0, by which processes() finds them.
WORK = """
setsid sh -c 'trap "" HUP TERM; while :; do sleep 1; done' "$0" </dev/null >/dev/null 2>&1 &
trap 'echo stopped > stopped.txt; exit 7' HUP TERM
echo ready
until [ -e finish ]; do sleep 0.05; done
"""


def processes(box):
    """The command lines of the processes that name the box, or have its environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (folder / "cmdline").read_bytes()
            if bytes(box.root) in command or bytes(box.root) in (folder / "environ").read_bytes():
                found.append(command)
    return found


def wait_for_processes_to_end(box, podman_was_killed=False):
    """A podman that is killed while it creates a container forgets its conmon and crun, which then
    wait for ever and never start the guest."""
    def left():
        return [command for command in processes(box) if not podman_was_killed or
                not command.split(b"\0")[0].endswith((b"/conmon", b"/crun"))]

    with suppress(AssertionError):
        wait_until(lambda: not left(), timeout=120)
    assert left() == []


def containers(box):
    if box.runtime == "bwrap":
        return []
    listing = box.host(box.runtime, "ps", "--all", "--no-trunc", "--format", "{{.ID}} {{.Mounts}}")
    return [line.split()[0] for line in listing.stdout.splitlines() if box.root.name in line]


def temporary_files(box):
    return [*box.tmp.iterdir(), *box.run_dir.glob("*/*"),
            *box.home.glob(".local/state/copilot_here/runs/*")]


def start_work(box):
    # Podman lists mounts by their target, so the project's name has to be the box's own.
    box.project = box.folder(box.home / box.root.name)
    run = box.start(*box.flags, "--exec", "sh", "-c", WORK, box.root)
    run.expect("ready")
    assert processes(box)
    assert temporary_files(box)
    assert len(containers(box)) == (box.runtime != "bwrap")
    return run


def assert_nothing_is_left(box, podman_was_killed=False):
    assert temporary_files(box) == []
    wait_for_processes_to_end(box, podman_was_killed)
    assert containers(box) == []


def test_a_normal_exit_leaves_nothing(box, runtime):
    run = start_work(box)
    box.write("finish", "")
    run.wait()
    assert_nothing_is_left(box)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_reaches_the_command_and_leaves_nothing(box, runtime, name):
    run = start_work(box)
    run.signal(signal.Signals[name])
    run.wait(status=7)
    assert box.read("stopped.txt") == "stopped\n"
    assert_nothing_is_left(box)


def test_after_sigkill_the_sandbox_stops_and_the_next_run_clears_the_rest(box, runtime):
    run = start_work(box)
    run.signal(signal.SIGKILL)
    wait_until(lambda: not processes(box), "the sandbox to stop by itself", timeout=120)
    box.sh("true")
    wait_until(lambda: not temporary_files(box), "the dead run's files to go", timeout=60)
    assert_nothing_is_left(box)
