"""What a snapshot costs, in a repository of 50,000 files and 500 MB."""

import os
import shutil
import subprocess
import time

from support.host import PROGRAM

HELPER = next(PROGRAM.parents[1].glob("lib*/**/undo-helper"), None)


def make_files(top, count, size):
    for number in range(count):
        folder = top / f"src/{number // 10_000}/{number // 100 % 100}"
        if number % 100 == 0:
            folder.mkdir(parents=True)
        (folder / f"{number}.c").write_bytes(os.urandom(size))


def until_command(box, *flags, **options):
    """Seconds until the command runs, by the clock that both share."""
    began = time.time()
    result = box.launch("--offline", *flags, "--exec", "date", "+%s.%N", **options)
    return float(result.stdout) - began


def stores(box):
    return box.home / ".local/state/copilot_here/snapshots"


def bench_undo_snapshot(box, compare):
    make_files(box.project, 50_000, 10_000)

    def reset():
        for folder in stores(box), box.home / "copy":
            shutil.rmtree(folder, ignore_errors=True)

    compare("Until the command starts, first snapshot of 50,000 files", rounds=3, at_most=1.5,
            ours=lambda: until_command(box, "--snapshot"), reset=reset,
            beside={"cp -a": lambda: box.host("cp", "-a", ".", box.home / "copy", timeout=900)})

    box.host("sh", "-ec", """git init -qb main
        git -c core.compression=0 -c core.bigFileThreshold=1 add -A
        git -c user.name=Tester -c user.email=tester@example.com commit -qm first""", timeout=900)
    compare("Until the command starts, snapshot with nothing changed", at_most=2,
            ours=lambda: until_command(box, "--snapshot"),
            beside={"git status": lambda: box.host("git", "status"),
                    "no snapshot": lambda: until_command(box)})


def helper_cost(box, project):
    """Seconds and peak MiB for one snapshot, by the helper alone."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [HELPER, "begin", stores(box) / project.name, f"root={project}", f"current={project}",
         f"marks={box.tmp}", f"max_size={1 << 40}", "keep=3600"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert status == 0
    seconds = time.perf_counter() - began
    shutil.rmtree(stores(box) / project.name / "runs")
    return seconds, usage.ru_maxrss / 1024


def bench_undo_ten_times_the_files(box, compare):
    small, large = box.home / "small", box.home / "large"
    make_files(small, 50_000, 100)
    make_files(large, 500_000, 100)
    first = [helper_cost(box, project) for project in (small, large)]
    compare.figure("First snapshot, 500,000 files against 50,000: time", first[1][0] / first[0][0],
                   "times", at_most=10)
    compare.figure("The same: peak memory", first[1][1] / first[0][1], "times", at_most=10)
    compare("Snapshot with nothing changed, 500,000 files", rounds=7, at_most=10,
            ours=lambda: helper_cost(box, large)[0],
            beside={"50,000 files": lambda: helper_cost(box, small)[0]})
