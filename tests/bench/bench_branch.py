"""What --branch costs in a repository of 100,000 files."""

import itertools
import shutil

from support import need_runtime

FILES = 100_000


def make_repository(box):
    lines = ["commit refs/heads/main", "committer Tester <tester@example.com> 0 +0000", "data 0"]
    for number in range(FILES):
        lines += [f"M 644 inline d{number // 100}/f{number}", "data 7", f"{number:06}"]
    box.host("git", "init", "--initial-branch=main")
    box.host("git", "fast-import", "--quiet", input="\n".join(lines) + "\n")
    box.host("git", "reset", "--hard")


def bench_branch(box, compare):
    need_runtime("docker")
    box.runtime = "docker"
    make_repository(box)
    numbers = itertools.count()
    clones = box.folder(box.root / "clones")

    def start(*flags):
        box.launch(*flags, "--exec", "true")

    def clone_and_start():
        clone = clones / str(next(numbers))
        box.host("git", "clone", "--no-hardlinks", ".", clone)
        box.launch("--exec", "true", cwd=clone)

    compare("Start and exit, first --branch, 100,000 files", rounds=3,
            ours=lambda: start("--branch", f"new{next(numbers)}"),
            beside={"git clone, then a run there": clone_and_start})
    shutil.rmtree(clones)
    compare("Start and exit, later --branch, 100,000 files", rounds=7,
            ours=lambda: start("--branch", "again"), beside={"no --branch": start})
