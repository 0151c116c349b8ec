"""Named sandboxes: joining one, and what an idle one costs."""

import time
from pathlib import Path

import pytest

from support.named import monitor_of

IDLE_SECONDS = 10
OURS = ("copilot_here", "guest", "bwrap-superviso", "airlock-proxy", "stream-relay", "ports-relay")


@pytest.mark.runtimes("docker")
def bench_a_second_command(box, runtime, compare):
    box.sh("true", "--in", "work")
    run, = (box.home / ".local/state/copilot_here/runs").iterdir()
    compare("A second command in a running sandbox, docker",
            ours=lambda: box.run("--in", "work", "--exec", "true"), at_most=0.25, rounds=41,
            beside={"bare docker exec": lambda: box.host("docker", "exec",
                                                         f"copilot_here-{run.name}", "true")})


def family(pid):
    children = (Path(f"/proc/{pid}/task/{pid}") / "children").read_text().split()
    return [pid, *(member for child in children for member in family(child))]


def cpu_nanoseconds(pids):
    return sum(int(path.read_text().split()[0])
               for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def memory_kilobytes(box, pid):
    """The proportional set size. Some of these processes close their memory even to their user."""
    box.user_is_root = True
    text = box.host("cat", f"/proc/{pid}/smaps_rollup").stdout
    box.user_is_root = False
    return int(text.split("Pss:")[1].split()[0])


def bench_ten_idle_sandboxes(box, compare):
    names = [f"idle-{number}" for number in range(10)]
    for name in names:
        box.sh("true", "--in", name, "--airlock")
    pids = [pid for name in names for pid in family(monitor_of(box, name))
            if Path(f"/proc/{pid}/comm").read_text().strip() in OURS]
    time.sleep(1)
    before = cpu_nanoseconds(pids)
    time.sleep(IDLE_SECONDS)
    compare.figure(f"Ten idle sandboxes under Airlock, CPU in {IDLE_SECONDS} s",
                   (cpu_nanoseconds(pids) - before) / 1e6, "ms", at_most=10)
    compare.figure("Our memory for each of them",
                   sum(memory_kilobytes(box, pid) for pid in pids) / 1000 / len(names), "MB",
                   at_most=8)
