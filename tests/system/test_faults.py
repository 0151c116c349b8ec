"""Kills at random moments, a full disk, and many sandboxes at once."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from airlock_support import echo, rule, set_global_rules
from daemons import OwnDaemon, import_skeleton
from support import PROGRAM, RUNTIMES, Process, as_root, need_runtime, wait_until
from support.named import sandboxes_folder
from test_cleanup import assert_nothing_is_left, temporary_files, wait_for_processes_to_end

# "engine" is the process that the monitor starts: the engine's client, or bubblewrap.
VICTIMS = {"launcher": ["copilot_here"], "guest": ["guest"], "proxy": ["airlock-proxy"],
           "broker": ["docker-broker"], "engine": ["docker", "podman", "bwrap"]}
SEEDS = range(int(os.environ.get("TEST_KILL_RUNS", "15")))

# Each line is announced only after it was written. Meanwhile it tries to get out past the proxy.
WORK = """
n=0
until [ -e finish ]; do
  n=$((n + 1)); echo $n >>edits.txt; echo $n
  curl -s --noproxy '*' -m 1 "http://$1/direct"; curl -s -m 1 "http://$2/unlisted" >/dev/null
  sleep 0.05
done
"""


def find_victim(box, launcher, names):
    """A process of that name in this run: the launcher, one below it, or its sandbox's guest."""
    family = {launcher}
    for folder in sorted(Path("/proc").glob("[0-9]*"), key=lambda path: int(path.name)):
        with suppress(OSError):
            pid, name = int(folder.name), (folder / "comm").read_text().strip()
            if int((folder / "stat").read_text().rsplit(")")[-1].split()[1]) in family:
                family.add(pid)
            inside = name == "guest" and box.root.name in (folder / "mountinfo").read_text()
            if name in names and (pid in family or inside):
                return pid
    return None


@pytest.fixture
def origin(box, network):
    """A server of which Airlock allows one path."""
    need_runtime("docker")
    box.project = box.folder(box.home / box.root.name)
    server = network.origin(echo, tls=False)
    set_global_rules(box, rule(server.name, "/listed", allow_insecure=True))
    return server


def start_work(box, origin, *flags):
    return box.start(*box.flags, *flags, "--exec", "sh", "-c", WORK, box.root, origin.address,
                     origin.name)


def assert_no_harm(box, origin, run, **killed):
    announced = run.wait(status=None).stdout.split()
    assert not announced or box.read("edits.txt").split()[:len(announced)] == announced
    assert origin.requests == []
    wait_for_processes_to_end(box, **killed)


def assert_the_next_run_works_and_clears_up(box, origin, *flags, **killed):
    box.sh(f"curl -sf http://{origin.name}/listed", *flags)
    assert len(origin.requests) == 1
    assert_nothing_is_left(box, **killed)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kill_at_any_moment_loses_nothing_opens_nothing_and_leaves_nothing(box, origin, seed):
    chance = random.Random(seed)
    victim = list(VICTIMS)[seed % len(VICTIMS)]
    box.runtime = RUNTIMES[seed % len(RUNTIMES)]
    box.write(box.config / "model.conf", "old\n")
    run = start_work(box, origin, *(["--dind"] if victim == "broker" else []),
                     *(["--snapshot"] if seed % 2 else []))
    pid = wait_until(lambda: find_victim(box, run.pid, VICTIMS[victim]), f"the {victim} to start")
    time.sleep(chance.random() ** 3)  # mostly early, while the run is still being set up
    with suppress(ProcessLookupError):  # a client that only asked the engine something
        os.kill(pid, signal.SIGKILL)

    saver = Process([str(PROGRAM), "--set-model-global", "new"], env=box.env, cwd=box.project)
    time.sleep(chance.random() / 20)
    os.killpg(saver.pid, signal.SIGKILL)  # at exit, the leak checker's helper traces it
    saver.wait(status=None)
    time.sleep(0.2)  # a sandbox that outlives the kill gets some more tries at the network
    box.write("finish", "")

    podman_was_killed = (victim, box.runtime) == ("engine", "podman")
    assert_no_harm(box, origin, run, podman_was_killed=podman_was_killed)
    assert (box.config / "model.conf").read_text() in ("old\n", "new\n")
    assert_the_next_run_works_and_clears_up(box, origin, podman_was_killed=podman_was_killed)


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_so_it_is_when_dockers_daemon_is_killed(box, origin, seed):
    with OwnDaemon(box) as daemon:
        flags = import_skeleton(box)
        run = start_work(box, origin, *flags)
        wait_until(lambda: find_victim(box, run.pid, ["docker"]), "the client to start")
        time.sleep(random.Random(seed).random())
        daemon.kill()
        assert_no_harm(box, origin, run)
        daemon.start()
        assert_the_next_run_works_and_clears_up(box, origin, *flags)


@pytest.fixture
def small_disk(box):
    subprocess.run(as_root("mount", "-t", "tmpfs", "-o", f"size=1m,uid={os.getuid()},mode=755",
                           "tmpfs", box.home), check=True)
    box.folder(box.project)
    yield
    subprocess.run(as_root("umount", "--lazy", box.home), check=True)


def test_a_full_disk_is_named_and_loses_no_setting(box, small_disk):
    box.run("--set-model", "old")
    box.run("--set-runtime", "bwrap")
    box.sh("echo kept >edit.txt; cat /dev/zero >filler", "--offline", status=1)
    with suppress(OSError), open(box.project / "filler", "ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert "No space left" in box.run("--set-model", "new", status=125).stderr
    assert "No space left" in box.sh("echo started", "--airlock", status=125).stderr
    assert sorted(os.listdir(box.project / ".copilot_here")) == [
        "model-agent.conf", "model.conf", "runtime.conf"]
    (box.project / "filler").unlink()
    assert box.sh("cat edit.txt .copilot_here/model.conf").stdout == "kept\nold\n"
    assert temporary_files(box) == []


def test_a_full_disk_costs_a_named_sandbox_neither_its_home_nor_a_snapshot(box, small_disk):
    named = ("--offline", "--in", "work")
    box.write("edit.txt", "first\n")
    box.sh("echo kept >~/note; echo second >edit.txt", *named, "--snapshot")
    box.sh("cat /dev/zero >~/filler", *named, status=1)
    box.sh("echo third >edit.txt", *named, "--snapshot", status=125)
    box.run("--stop-sandbox", "work")
    assert "No space left" in box.sh("true", *named, status=125).stderr
    next(sandboxes_folder(box).rglob("filler")).unlink()
    assert box.sh("cat ~/note edit.txt", *named).stdout == "kept\nsecond\n"
    box.run("--stop-sandbox", "work")
    box.run("--undo")
    assert box.read("edit.txt") == "first\n"


def test_twenty_sandboxes_run_at_once(box):
    """Each has a snapshot, and every second one has a name."""
    runs = []
    names = {number: f"job{number}" for number in range(0, 20, 2)}
    for number in range(20):
        box.runtime = RUNTIMES[number // 2] if number < 2 * len(RUNTIMES) else "bwrap"
        named = ["--in", names[number]] if number in names else []
        runs.append(box.start(*box.flags, *named, "--airlock", "--snapshot", "--exec", "sh", "-c",
                              f"echo up; read -r word; echo $word >{number}.txt"))
    for run in runs:
        run.expect("up")
    for number, run in enumerate(runs):
        run.send(f"run-{number}\n")
    for number, run in enumerate(runs):
        run.wait()
        assert box.read(f"{number}.txt") == f"run-{number}\n"
    for name in names.values():
        box.run("--stop-sandbox", name)
    assert len(box.run("--list-snapshots").stdout.splitlines()) == 20
    assert temporary_files(box) == []
