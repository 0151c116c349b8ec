"""What --branch costs in a repository of 100,000 files."""

import itertools

from support import need_runtime
from support.repository import make_large_repository


def bench_branch(box, compare):
    need_runtime("docker")
    box.runtime = "docker"
    make_large_repository(box)
    numbers = itertools.count()
    clones = box.folder(box.root / "clones")

    def start(*flags):
        box.launch(*flags, "--exec", "true")

    def clone_and_start():
        clone = clones / str(next(numbers))
        box.host("git", "clone", "--no-hardlinks", ".", clone)
        box.launch("--exec", "true", cwd=clone)

    # Each round writes 200,000 files, so there is one after the warm-up.
    compare("Start and exit, first --branch, 100,000 files", rounds=1,
            ours=lambda: start("--branch", f"new{next(numbers)}"),
            beside={"git clone, then a run there": clone_and_start})
    compare("Start and exit, later --branch, 100,000 files", rounds=5,
            ours=lambda: start("--branch", "new0"), beside={"no --branch": start})
