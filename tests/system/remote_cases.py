"""What must hold wherever a sandbox runs on another machine. The SSH and cluster tests share it."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from mocks import DONE, Response
from support import as_root, wait_until
from support.host import PLUGINDIR
from support.repository import git, make_repository

TOKEN = "gho_" + "Far00Token" * 3 + "abcdef"
# Is in the command line of the launcher, and of its monitor.
LAUNCHER = "copilot_here\0--runtime"


def files_that_hold(text, *folders):
    """Searches as root."""
    found = subprocess.run(as_root("grep", "-rlsF", "-D", "skip", text, *folders),
                           capture_output=True, text=True, check=False)
    return found.stdout.splitlines()


def processes_of(box, word):
    """The box's processes that have the word in their command line."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (word.encode() in (folder / "cmdline").read_bytes()
                    and str(box.root).encode() in (folder / "environ").read_bytes()
                    + (folder / "cmdline").read_bytes()):
                yield int(folder.name)


def kill_all(pids):
    for pid in list(pids):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def copilot_finishes_a_turn_under_airlock(box, network, look_for_token):
    """`look_for_token` searches the other side while the turn runs."""
    box.gh_login(TOKEN)
    box.write("note.txt", "first\n")
    box.write(box.home / ".config/copilot-cli-docker/session-state/other", "another project")
    gate = network.serve(lambda request: Response(body=(str(look_for_token() or "clean")).encode()))
    github = network.github(
        f'echo "$GH_TOKEN" >> note.txt; ls ~/.copilot/session-state > sessions; '
        f"curl -s --noproxy '*' localhost:{gate.port} > looked", token=TOKEN)
    result = box.launch("--airlock", "--host-port", gate.port, "--yolo", "--model", "gpt-5-mini",
                        "go", timeout=500)
    assert DONE in result.stdout and "leaves this machine" not in result.stderr
    assert any(TOKEN in request.headers.get("Authorization", "") for request in github.requests)
    first, seen = box.read("note.txt").splitlines()
    assert first == "first" and seen.startswith("gho_") and seen != TOKEN
    assert box.read("looked") == "clean"
    assert "other" not in box.read("sessions")
    return result


def streams_signals_and_the_terminal_work(box):
    result = box.sh("cat; echo complaint >&2; exit 3", input="typed", status=3)
    assert result.stdout == "typed" and "complaint\n" in result.stderr
    assert "terminated" not in result.stderr
    terminal = box.terminal(*box.flags, "--exec", "sh", "-c",
                            'trap "stty size" WINCH; trap "echo saved > edit; exit 7" INT; '
                            "stty size; while :; do sleep 0.1; done")
    terminal.expect("24 100")
    terminal.resize(30, 90)
    terminal.expect("30 90")
    terminal.send("\x03")
    terminal.wait(status=7)
    assert box.read("edit") == "saved\n"


def jobs_at_once_give_a_branch_each(box, count):
    make_repository(box)
    jobs = [box.start(*box.flags, "--branch", f"job-{number}", "--exec", "sh", "-c",
                      f"echo {number} > result; git add result; git commit -qm job")
            for number in range(count)]
    for number, job in enumerate(jobs):
        job.close_input()
        job.wait()
        assert git(box, "show", f"job-{number}:result") == str(number)


def kills_lose_no_edit(box, victims, seed=18):
    """Each round kills one victim at a seeded moment after the sandbox has made its edits.

    A victim is a word of the command lines to kill, or None for the launcher.
    """
    chance = random.Random(seed)
    names = [f"files/{number}" for number in range(200)]
    for number, victim in enumerate(victims):
        content = f"round {number}\n" * 500
        run = box.start(*box.flags, "--exec", "sh", "-c",
                        f"mkdir -p files; yes 'round {number}' | head -n 500 | "
                        f"tee {' '.join(names)} >/dev/null; echo made; read _")
        run.expect("made")
        if chance.random() < 0.7:  # the kill then falls somewhere in the run's own ending
            run.send("\n")
            time.sleep(chance.uniform(0, 0.3))
        kill_all(processes_of(box, victim) if victim else [run.pid] * run.running)
        run.close_input()
        run.wait(status=None)
        wait_until(lambda: not any(processes_of(box, LAUNCHER)), "the monitor's end")
        box.launch("--fetch-changes")
        assert {box.read(name) for name in names} == {content}, f"{victim}: {run.stderr}"
        assert len(os.listdir(box.project / "files")) == len(names)


def the_kit_passes(box):
    report = box.launch("--check-plugin", PLUGINDIR / f"{box.runtime}.so", timeout=500).stdout
    assert "The plugin conforms" in report and "changes are copied back" in report
    return report


def a_named_sandbox_survives_a_dropped_link(box, link):
    """`link` is a word of the command lines that carry the connection."""
    name = ("--in", "far")
    box.write("mine", "one\n")
    box.sh("echo kept > ~/note; echo first > work", *name)
    assert box.read("work") == "first\n"
    box.write("mine", "two, and longer\n")
    assert box.sh("cat mine", *name).stdout == "two, and longer\n"

    command = box.start(*box.flags, *name, "--exec", "sh", "-c",
                        "echo second > work; echo made; cat")
    command.expect("made")
    kill_all(processes_of(box, link))
    assert command.wait(status=None).returncode != 0
    assert box.sh("cat ~/note work", *name).stdout == "kept\nsecond\n"
    assert box.read("work") == "second\n"
    box.run("--stop-sandbox", "far")
    box.run("--remove-sandbox", "far")
